package main

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestSoundStoreReachesEveryBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, tiny(unwrapped))
		require.NoError(t, s.dependentHandler())
		require.NoError(t, s.longTransaction(2000, nil))
		require.NoError(t, s.longTransaction(2000, errRollBack))
		assert.Zero(t, s.backlogged.Load())
		require.NoError(t, s.longTransaction(mostSteps, nil))
		assert.EqualValues(t, 1, s.backlogged.Load())
		require.NoError(t, s.stuckHandler())
		assert.Equal(t, []int64{1, 1, 1}, []int64{s.untied.Load(), s.long.Load(), s.filled.Load()})
		assert.NoError(t, s.checkMirror())
	})
}

// misreporting changes the result of each Set, and counts in twos.
type misreporting struct {
	store.Commands
	result func(set func() error) error
}

func (m misreporting) Set(key, value string, when expiry.When) error {
	return m.result(func() error { return m.Commands.Set(key, value, when) })
}

func (m misreporting) HIncrBy(key, field string, by int64, when expiry.When) (int64, error) {
	return m.Commands.HIncrBy(key, field, 2*by, when)
}

func TestFaultsUnderABacklogAreFound(t *testing.T) {
	for complaint, c := range map[string]struct {
		step   func(*soak) error
		result func(set func() error) error
	}{
		"queue took":             {(*soak).stuckHandler, func(set func() error) error { _ = set(); return nil }},
		"refused write changed":  {(*soak).stuckHandler, func(set func() error) error { return errors.Join(set(), store.ErrBacklog) }},
		"the 0 events of":        {(*soak).dependentHandler, func(func() error) error { return nil }},
		"(committed: true) left": {func(s *soak) error { return s.longTransaction(100, nil) }, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, tiny(func(s store.Commands) store.Commands { return misreporting{s, c.result} }))
			assert.ErrorContains(t, c.step(s), complaint)
		})
	}
}
