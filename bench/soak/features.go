package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const (
	// sidePrefix starts the keys whose values the mirror follows and the ledger does not.
	sidePrefix = "side:"
	// slowness is how long a slow transaction or loader takes.
	slowness = 5 * time.Millisecond
	// batchSize is how many entries are written for a scan to delete.
	batchSize = 64
	// watchedKeys is how many keys the watches contend for.
	watchedKeys = 2
	// largeValues is how many of the largest values make up the cap.
	largeValues = 16
)

// calls is the part of a store in which a test can put a fault for a visitor to find.
type calls interface {
	store.Commands
	Scan(pattern string) iter.Seq2[string, error]
	HScan(key, pattern string) iter.Seq2[store.Pair, error]
	GetOrLoad(ctx context.Context, key string, load store.Loader) (string, error)
	Watch(keys ...string) (*store.Watch, error)
}

// visitor uses the features that the workers do not, on the same store.
type visitor struct {
	*soak
	api calls
	id  int
}

func (v visitor) step() error {
	features := []func() error{v.scan, v.hscan, v.watch, v.load, v.large, v.moveHash}
	return v.unlessRefused(features[rand.IntN(len(features))]())
}

func sideKey(kind string, among int) string {
	return fmt.Sprint(sidePrefix, kind, ":", rand.IntN(among))
}

// batch returns entries that only this visitor writes, and a pattern for their names.
func (v visitor) batch() (pairs []store.Pair, names []string, pattern string) {
	prefix := fmt.Sprint(sidePrefix, "scan:", v.id, ":")
	for i := range batchSize {
		name := prefix + strconv.Itoa(i)
		pairs, names = append(pairs, store.Pair{Name: name, Value: "scanned"}), append(names, name)
	}
	return pairs, names, prefix + "*"
}

// scan deletes what Scan yields. A key that is left existed throughout, and was missed.
func (v visitor) scan() error {
	pairs, keys, pattern := v.batch()
	if err := v.api.MSet(expiry.Never(), pairs...); err != nil {
		return err
	}
	for key, err := range v.api.Scan(pattern) {
		if err == nil {
			_, err = v.api.Del(key)
		}
		if err != nil {
			return err
		}
	}
	left, err := v.api.Exists(keys...)
	if left > 0 {
		return fmt.Errorf("a Scan missed %d keys", left)
	}
	return err
}

// hscan is scan for the fields of a hash that all visitors share.
func (v visitor) hscan() error {
	const key = sidePrefix + "hscan"
	pairs, fields, pattern := v.batch()
	if _, err := v.api.HMSet(key, expiry.Never(), pairs...); err != nil {
		return err
	}
	for pair, err := range v.api.HScan(key, pattern) {
		if err == nil {
			_, err = v.api.HDel(key, pair.Name)
		}
		if err != nil {
			return err
		}
	}
	left, err := v.api.HDel(key, fields...)
	if left > 0 {
		return fmt.Errorf("an HScan missed %d fields", left)
	}
	return err
}

// watch reads a contended key, waits, and writes it unless it has changed.
func (v visitor) watch() error {
	key := sideKey("watch", watchedKeys)
	watch, err := v.api.Watch(key)
	if err != nil {
		return err
	}
	defer watch.Stop()
	before, err := v.api.Get(key)
	if unlessMissing(err) != nil {
		return err
	}
	time.Sleep(slowness)
	return v.store.Update([]string{key}, func(tx *store.Tx) error {
		// The read comes first, since the key may expire between the two.
		after, err := tx.Get(key)
		if unlessMissing(err) != nil {
			return err
		}
		if changed, err := tx.Changed(watch); changed || err != nil {
			return err
		}
		if after != before {
			return fmt.Errorf("a Watch missed that %s went from %q to %q", key, before, after)
		}
		return tx.Set(key, strconv.Itoa(rand.Int()), v.newExpiry())
	})
}

// load shares slow loads with other visitors, and deletes under theirs.
func (v visitor) load() error {
	key := sideKey("load", 4)
	text, err := v.api.GetOrLoad(context.Background(), key, func(context.Context) (string, expiry.When, error) {
		time.Sleep(4 * slowness)
		return key, v.newExpiry(), nil
	})
	if err != nil {
		return err
	}
	if text != key {
		return fmt.Errorf("%s was loaded as %q", key, text)
	}
	_, err = v.api.Del(sideKey("load", 4))
	return err
}

// large writes the large values that are missing, each made of one letter, and reads
// one. Together they fill the store, so even a slow machine reaches the cap.
func (v visitor) large() error {
	size := int(v.largeBytes())
	letters := strings.Repeat(string('a'+rand.Int32N(26)), size)
	for i := range largeValues {
		if _, err := v.api.SetNX(fmt.Sprint(sidePrefix, "large:", i), letters, v.newExpiry()); v.unlessRefused(err) != nil {
			return err
		}
	}
	key := sideKey("large", largeValues)
	text, err := v.api.Get(key)
	if err == nil && (len(text) != size || strings.Count(text, text[:1]) != size) {
		return fmt.Errorf("the large value of %s came back changed", key)
	}
	return unlessMissing(err)
}

// moveHash gives the mirror whole hashes that expire, move and are replaced.
func (v visitor) moveHash() error {
	key := sideKey("hash", 8)
	if _, err := v.api.HSet(key, strconv.Itoa(rand.IntN(8)), "moved", v.newExpiry()); err != nil {
		return err
	}
	if _, err := v.api.Expire(key, v.newExpiry(), expiry.Always); err != nil {
		return err
	}
	return unlessMissing(v.api.Rename(key, sideKey("hash", 8)))
}

func unlessMissing(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
