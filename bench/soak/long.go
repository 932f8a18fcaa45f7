package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const (
	longKey    = sidePrefix + "long"
	longFields = 8
	// mostSteps is past what the bound of a queue lets the mirror hear of one transaction.
	mostSteps = 40_000
)

// longTransaction counts up and deletes a few fields for that many steps, and then ends with
// outcome. The hash must hold the result if it was committed, and else what it held before.
func (s *soak) longTransaction(steps int, outcome error) error {
	var before, after map[string]string
	err := s.store.Update([]string{longKey}, func(tx *store.Tx) (err error) {
		commands := s.wrap(tx)
		if before, err = commands.HGetAll(longKey); err != nil {
			return err
		}
		after = map[string]string{}
		maps.Copy(after, before)
		for step := 0; step < steps && err == nil; step++ {
			field := strconv.Itoa(rand.IntN(longFields))
			if rand.IntN(64) == 0 {
				_, err = commands.HDel(longKey, field)
				delete(after, field)
			} else {
				count, _ := strconv.Atoi(after[field]) // 0 if it is missing
				_, err = commands.HIncrBy(longKey, field, 1, expiry.Never())
				after[field] = strconv.Itoa(count + 1)
			}
		}
		return cmp.Or(err, outcome)
	})
	want := before
	if err == nil {
		want = after
		s.long.Add(1)
	} else if !errors.Is(err, errRollBack) && s.unlessRefused(err) != nil {
		return err
	}
	held, readErr := s.store.HGetAll(longKey)
	for i := range longFields {
		if field := strconv.Itoa(i); readErr == nil && !s.isIntact(held[field], want[field]) {
			return fmt.Errorf("a transaction of %d steps (committed: %t) left %v, want %v", steps, err == nil, held, want)
		}
	}
	return readErr
}

// anyLongTransaction draws its length so that most are taken, and a few are refused.
func (s *soak) anyLongTransaction() error {
	return s.longTransaction(mostSteps>>rand.IntN(6), []error{nil, nil, errRollBack}[rand.IntN(3)])
}
