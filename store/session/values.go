package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"strings"
	"time"
)

// scs commits a whole session, and does not say what the request changed. So a
// session is handed to scs with a note of what was loaded, and a commit applies
// only its differences from that to what is stored by then.
//
// In the backend, the note is instead the ID of the request that holds exactly
// the stored values. If that request commits again, it is compared with those.
// Sessions of the first format have no note.
const (
	loginKey  = "wilt.login"
	noteKey   = "wilt.loaded"
	noRequest = "-" // the stored note if no request holds the stored values
)

// contents is a decoded session, with the note taken out of its values.
type contents struct {
	deadline time.Time
	values   map[string]any
	note     string
}

func (c contents) login() login {
	text, _ := c.values[loginKey].(string)
	return parseLogin(text)
}

func (c contents) equal(other contents) bool {
	return c.deadline.Equal(other.deadline) && maps.EqualFunc(c.values, other.values, reflect.DeepEqual)
}

func (s *Store) decode(data []byte) (contents, error) {
	deadline, decoded, err := s.codec.Decode(data)
	if err != nil {
		return contents{}, fmt.Errorf("decoding a session: %w", err)
	}
	values := map[string]any{}
	maps.Copy(values, decoded)
	note, _ := values[noteKey].(string)
	delete(values, noteKey)
	return contents{deadline, values, note}, nil
}

// readable is decode for a reader, to whom a session that does not decode is absent.
// It stays in the backend, since another version of the service may still read it.
func (s *Store) readable(ctx context.Context, l login, data []byte) (contents, bool) {
	if data == nil {
		return contents{}, false
	}
	c, err := s.decode(data)
	if err != nil {
		cmp.Or(s.options.Logger, slog.Default()).WarnContext(ctx,
			"wilt: ignoring a session that does not decode", "user", l.user, "id", l.id, "error", err)
	}
	return c, err == nil
}

func (s *Store) encode(c contents, note string) ([]byte, error) {
	values := maps.Clone(c.values)
	if note != "" {
		values[noteKey] = note
	}
	return s.codec.Encode(c.deadline, values)
}

// loadNote returns the note for a request that has loaded data by the given name:
// a new request ID, the data and the name.
func loadNote(name string, data []byte) string {
	return rand.Text()[:idLength] + " " + base64.StdEncoding.EncodeToString(data) + " " + name
}

// version is a session as it is stored.
type version struct {
	Data  []byte
	Until time.Time
}

// draft is a session as a request commits it.
type draft struct {
	contents
	until    time.Time
	request  string    // the ID in its note
	from     string    // the name by which it was loaded
	base     *contents // what was loaded; nil if the session is new or was cleared
	baseData []byte
}

func (s *Store) parseCommit(data []byte, until time.Time) (draft, error) {
	c, err := s.decode(data)
	d := draft{contents: c, until: until, request: noRequest}
	parts := strings.SplitN(c.note, " ", 3)
	if err != nil || len(parts) < 3 {
		return d, err
	}
	loaded, err := base64.StdEncoding.DecodeString(parts[1])
	if err != nil {
		return d, fmt.Errorf("the session value %q was changed: %w", noteKey, err)
	}
	base, err := s.decode(loaded)
	d.request, d.from, d.base, d.baseData = parts[0], parts[2], &base, loaded
	return d, err
}

// changed reports whether the request has changed a value.
func (d draft) changed() bool {
	return d.base == nil || !maps.EqualFunc(d.values, d.base.values, reflect.DeepEqual)
}

// merge returns what to store at r in place of stored, which may be the zero version.
func (s *Store) merge(d draft, stored version, r record) (version, error) {
	result, until := d.contents, d.until
	if d.base != nil && stored.Data != nil {
		current, err := *d.base, error(nil)
		if !bytes.Equal(stored.Data, d.baseData) {
			current, err = s.decode(stored.Data)
		}
		if err != nil && !d.changed() {
			return stored, nil // a newer version of the service wrote it
		}
		if err == nil {
			result = d.applyTo(current)
			if !result.deadline.Equal(d.deadline) { // until is reckoned from an outdated deadline
				until = earlier(result.deadline, later(until, stored.Until))
			}
			if result.equal(current) && d.from == r.name {
				return version{stored.Data, until}, nil
			}
		}
	}
	note := noRequest
	switch {
	case r.unhashed:
		note = ""
	case result.equal(d.contents):
		note = d.request
	}
	data, err := s.encode(result, note)
	return version{data, until}, err
}

// applyTo returns current with the request's changes.
func (d draft) applyTo(current contents) contents {
	base := *d.base
	if current.note == d.request {
		base = current
	}
	result := contents{deadline: current.deadline, values: maps.Clone(current.values)}
	if !d.deadline.Equal(base.deadline) {
		result.deadline = d.deadline
	}
	for key := range base.values {
		if _, kept := d.values[key]; !kept {
			delete(result.values, key)
		}
	}
	for key, value := range d.values {
		if old, had := base.values[key]; !had || !reflect.DeepEqual(old, value) {
			result.values[key] = value
		}
	}
	return result
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
