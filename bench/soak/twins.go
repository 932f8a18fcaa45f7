package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Twins are two keys that all workers write, always together in a transaction.
// Either may be evicted, but two that exist are equal.
const (
	twinPrefix = "twin:"
	twinPairs  = 16
	undone     = "undone" // written only by transactions that roll back
)

var errRollBack = errors.New("roll back")

// twins returns a pair's keys in random order, which must not matter to locking.
func twins(pair int) []string {
	first := rand.IntN(2)
	return []string{fmt.Sprint(twinPrefix, pair, ":", first), fmt.Sprint(twinPrefix, pair, ":", 1-first)}
}

// writeTwins holds its locks for a pause after each write.
func (s *soak) writeTwins(pause time.Duration) error {
	s.transactions.Add(1)
	keys, text, outcome := twins(rand.IntN(twinPairs)), strconv.Itoa(rand.Int()), error(nil)
	if rand.IntN(4) == 0 {
		text, outcome = undone, errRollBack
	}
	err := s.store.Update(keys, func(tx *store.Tx) error {
		commands := s.wrap(tx)
		for _, key := range keys {
			if err := commands.Set(key, text, expiry.Never()); err != nil {
				return err
			}
			time.Sleep(pause)
		}
		return outcome
	})
	if errors.Is(err, errRollBack) {
		return nil
	}
	return s.unlessRefused(err)
}

func (w *worker) readTwins() error {
	w.transactions.Add(1)
	keys := twins(rand.IntN(twinPairs))
	return w.store.View(keys, func(tx *store.Tx) error { return w.checkTwins(tx, keys) })
}

// getTwins reads a pair outside a transaction, where MGet alone must be atomic.
func (w *worker) getTwins() error { return w.checkTwins(w.commands, twins(rand.IntN(twinPairs))) }

func (s *soak) checkTwins(commands store.Commands, keys []string) error {
	items, err := commands.MGet(keys...)
	if err != nil {
		return err
	}
	a, b := items[0], items[1]
	switch {
	case a.Value == undone || b.Value == undone:
		return fmt.Errorf("%v hold an undone write", keys)
	case a.Value != b.Value && (a.Found() && b.Found() || s.eviction == store.EvictNone):
		return fmt.Errorf("%v hold half a transaction: %q and %q", keys, a.Value, b.Value)
	}
	return nil
}

// checkSnapshot saves the store under load, and looks at the twins in a copy.
func (s *soak) checkSnapshot() error {
	s.snapshots.Add(1)
	var file bytes.Buffer
	if err := s.store.Save(&file); err != nil {
		return err
	}
	restored, err := store.New(store.Options{})
	if err != nil {
		return err
	}
	defer restored.Close()
	err = restored.Restore(&file)
	for pair := 0; pair < twinPairs && err == nil; pair++ {
		err = s.checkTwins(restored, twins(pair))
	}
	if err != nil {
		return fmt.Errorf("snapshot: %w", err)
	}
	return nil
}
