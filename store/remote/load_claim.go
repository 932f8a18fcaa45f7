package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/flight"
)

// loadClaim is a [flight.Claim] on an entry of a server.
type loadClaim struct {
	site  *loadSite
	entry flight.Entry
	claimState
}

// claimState is guarded by the site's lock.
type claimState struct {
	// asked says that the server has been asked for a lease. Only the first answer
	// gives the token, since a later lease may be younger than the load.
	asked  bool
	token  string // empty if there is no lease, and so no right to store
	loaded *flight.Result
}

func (c *loadClaim) Lost() bool { return c.site.claims[c.entry.Key][c.entry] != c }

func (c *loadClaim) Release() {
	if claims := c.site.claims[c.entry.Key]; !c.Lost() {
		if delete(claims, c.entry); len(claims) == 0 {
			delete(c.site.claims, c.entry.Key)
		}
	}
}

// Peek also takes the lease. A server that cannot give one just now is only read.
func (c *loadClaim) Peek(ctx context.Context) (value string, found bool, err error) {
	value, found, err = c.lease(ctx)
	// A value is read again now that the claim is released: callers may have joined while
	// it was on its way, after another process had deleted it.
	if found || errors.Is(err, store.ErrFull) || isPassing(err) {
		return c.read(ctx)
	}
	return value, found, err
}

func (c *loadClaim) read(ctx context.Context) (value string, found bool, err error) {
	item, err := readEntry(c.site.server.WithContext(ctx), c.entry, false)
	if errors.Is(err, store.ErrNotFound) {
		return "", false, nil
	}
	return item.Value, err == nil, err
}

// lease reads the entry and, if it is missing, takes or renews its lease. Unless the
// server confirms the token that the claim has, the claim is released.
func (c *loadClaim) lease(ctx context.Context) (value string, found bool, err error) {
	r, err := c.eval(ctx, leaseScript, rand.Text(), decimal(leaseLife.Milliseconds()))
	token := r.text()
	found = err == nil && token == ""

	c.site.Lock()
	defer c.site.Unlock()
	if !c.asked {
		c.asked, c.token = true, token
	}
	// That one caller has left says nothing about the lease.
	if found || c.token != "" && c.token != token && ctx.Err() == nil {
		c.Release()
	}
	return r.text(), found, err
}

// eval does not wait out a passing refusal, since a load can do without the server.
func (c *loadClaim) eval(ctx context.Context, p *script, args ...string) (*reply, error) {
	entry := []string{leaseField(c.entry), strconv.FormatBool(c.entry.IsField), c.entry.Field}
	return c.site.server.WithContext(ctx).withoutRetries().eval(p, []string{c.entry.Key, leaseKey(c.entry.Key)}, append(entry, args...)...)
}

// entryLua answers with an empty word and the entry's value, if it has one.
const entryLua = `
local leases, lease, isField, field = KEYS[2], take(), take() == 'true', take()
local value
if isField then value = call('HGET', key, field) else value = getString() end
if value then return {'', value} end
local token = call('HGET', leases, lease)`

// A lease ends with its key's deadline, which may cut short a field that is written.
var leaseScript = newScript(writes, entryLua+`
local offered, ends, keyEnds = take(), now() + take(), call('PEXPIRETIME', key)
token = token or offered
write('HSET', leases, lease, token)
expireFields(leases, {lease}, string.format('%.0f', keyEnds > 0 and math.min(ends, keyEnds) or ends))
return {token}`)

var landScript = newScript(writes, entryLua+`
if token ~= take() then return {'dropped'} end
local loaded, when = take(), take()
if isField then
  renewHash()
  setField(field, loaded, when, ABSENT_FIELD)
else
  setString(key, loaded, when, false)
end
write('HDEL', leases, lease)
return {'landed'}`)

// Store gives only the errors that an embedded store would. If the server fails, the
// callers still get what was loaded.
func (c *loadClaim) Store(ctx context.Context, r flight.Result) (_ flight.Outcome, written string, _ error) {
	last := lastForKey
	if c.entry.IsField {
		last = lastForField
	}
	when, err := encodeWhen(r.When, last)
	if err != nil {
		return flight.Dropped, "", err
	}
	c.site.Lock()
	c.loaded = &r
	lost, token := c.Lost(), c.token
	c.site.Unlock()

	outcome, found := flight.Dropped, false
	switch {
	case lost, r.Old == nil && token == "":
		written, found, err = c.read(ctx)
	case r.Old != nil:
		outcome, err = c.replace(ctx, r)
	case r.Absent:
		if written, found, err = c.lease(ctx); err == nil {
			outcome = flight.Stored // and it is remembered if the claim still stands
		}
	default:
		var answer *reply
		answer, err = c.eval(ctx, landScript, token, r.Value, when)
		word := answer.text()
		if written, found = answer.text(), err == nil && word == ""; word == "landed" {
			outcome = flight.Stored
		}
	}
	switch {
	case found:
		return flight.Superseded, written, nil
	case errors.Is(err, store.ErrWrongType), errors.Is(err, store.ErrTooLarge):
		return flight.Dropped, "", err
	}
	return outcome, "", nil
}

// replace lands a refresh if the old value and deadline are still there. So it
// loses to any client's deletion, but also to expiry, which looks the same.
func (c *loadClaim) replace(ctx context.Context, r flight.Result) (flight.Outcome, error) {
	if r.Absent || r.When == expiry.After(0) {
		r.When = longAgo
	}
	replaced := false
	err := c.site.server.WithContext(ctx).Atomically([]string{c.entry.Key}, func(tx store.Commands) error {
		item, err := readEntry(tx, c.entry, true)
		replaced = err == nil && item.Value == r.Old.Value && item.TTL.When() == r.Old.TTL.When()
		switch {
		case !replaced:
			return err
		case c.entry.IsField:
			return errOf(tx.HSet(c.entry.Key, c.entry.Field, r.Value, r.When))
		default:
			return tx.Set(c.entry.Key, r.Value, r.When)
		}
	})
	// A refresh has no lease, without which an absence cannot be remembered.
	if err != nil || !replaced || r.Absent {
		return flight.Dropped, err
	}
	return flight.Stored, nil
}
