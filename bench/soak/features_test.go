package main

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// broken is a store with a fault in each feature that a visitor checks.
type broken struct{ *store.Store }

func (b broken) Scan(string) iter.Seq2[string, error] { return b.Store.Scan("*[^7]") }

func (b broken) HScan(key, _ string) iter.Seq2[store.Pair, error] { return b.Store.HScan(key, "*[^7]") }

func (b broken) GetOrLoad(context.Context, string, store.Loader) (string, error) { return "other", nil }

func (b broken) Get(string) (string, error) { return "stale", nil }

func TestFaultsOfFeaturesAreFound(t *testing.T) {
	for complaint, feature := range map[string]func(visitor) error{
		"a Scan missed 6":   visitor.scan,
		"an HScan missed 6": visitor.hscan,
		"a Watch missed":    visitor.watch,
		"was loaded as":     visitor.load,
		"came back changed": visitor.large,
	} {
		t.Run(complaint, func(t *testing.T) {
			sound, unsound := open(t, tiny(unwrapped)), open(t, tiny(unwrapped))
			assert.NoError(t, feature(visitor{sound, sound.store, 0}))
			assert.ErrorContains(t, feature(visitor{unsound, broken{unsound.store}, 0}), complaint)
		})
	}
}

func TestTornMGetIsFound(t *testing.T) {
	s := open(t, tiny(unwrapped))
	for pair := range twinPairs {
		require.NoError(t, s.store.Set(twins(pair)[0], "1", expiry.Never()))
	}
	assert.ErrorContains(t, newWorker(s, 0).getTwins(), "half a transaction")
}

func TestMirrorFindsEachLostEvent(t *testing.T) {
	// Each cause is last for some entry, so no later event hides its loss.
	for lost, complaint := range map[store.Cause]string{
		0:                 "",
		store.Written:     "in the mirror",
		store.Rescheduled: "hash .* in the mirror",
		store.Deleted:     "gone .* in the mirror",
		store.Replaced:    `holds "old" .* told Written`,
	} {
		s, m := open(t, tiny(unwrapped)).store, &mirror{held: contents{}}
		stop := s.Subscribe(everyCause&^lost, m.tell)
		_, errField := s.HSet("hash", "field", "value", expiry.Never())
		_, errDeadline := s.Expire("hash", expiry.After(time.Hour), expiry.Always)
		require.NoError(t, errors.Join(errField, errDeadline,
			s.Set("gone", "value", expiry.Never()), s.Rename("gone", "moved"),
			s.Set("key", "old", expiry.Never()), s.Set("key", "new", expiry.Never())))
		stop()
		if err := m.compare(s); lost == 0 {
			assert.NoError(t, err)
		} else {
			assert.Regexp(t, complaint, err, lost)
		}
	}
}

func TestMirrorFindsLostExpiry(t *testing.T) {
	s := open(t, tiny(unwrapped))
	s.mirror.tell(store.Event{Key: "k", Value: "1", Deadline: time.UnixMilli(1), Cause: store.Written})
	assert.ErrorContains(t, s.finish(), "the mirror holds 1 keys")
}

type unwritable struct{ store.Commands }

func (unwritable) Set(string, string, expiry.When) error { return errors.New("refused") }

func TestFailedWritesOfHandlersAreFound(t *testing.T) {
	refusing := tiny(func(s store.Commands) store.Commands { return unwritable{s} })
	s, next := open(t, refusing), open(t, refusing)
	stop, key := s.relay(next), twins(0)[0]
	require.NoError(t, s.store.Set(key, "1", expiry.Never()))
	require.NoError(t, s.store.Set(key, "2", expiry.Never()))
	_, err := s.store.Del(key)
	require.NoError(t, err)
	stop()
	assert.ErrorContains(t, s.ledger.err(), "a write for a handler failed")
	assert.ErrorContains(t, next.ledger.err(), "a write for a handler failed")
}

func TestStallIsFound(t *testing.T) {
	for _, stalled := range []string{"", "EvictNone: calls", "EvictNone: events"} {
		s := open(t, tiny(unwrapped))
		moving := map[string]*atomic.Int64{"EvictNone: calls": &s.calls, "EvictNone: events": &s.mirror.events}
		delete(moving, stalled)
		synctest.Test(t, func(t *testing.T) {
			err := supervise(10*time.Second, progress([]*soak{s}), func() error {
				for range 60 {
					for _, counter := range moving {
						counter.Add(1)
					}
					time.Sleep(time.Second)
				}
				return nil
			})
			if stalled == "" {
				assert.NoError(t, err)
			} else {
				assert.Regexp(t, "(?s)^"+stalled+" stopped for 10s.*TestStallIsFound", err)
			}
			time.Sleep(time.Minute) // lets abandoned work end
		})
	}
}
