package store_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// fails returns a Loader whose other results must count for nothing.
func fails(err error) store.Loader {
	return func(context.Context) (string, expiry.When, error) { return "partial", inHour, err }
}

var (
	absent   = fails(fmt.Errorf("no row: %w", store.Absent(time.Minute)))
	notFound = answer{err: store.ErrNotFound}
)

func TestAnAbsenceIsRememberedForItsTime(t *testing.T) {
	now := newHandClock(epoch)
	forKeyAndField(t, store.Options{Clock: now, ManualSweep: true}, func(t *testing.T, l *loading) {
		empty := snapshotOf(l.Store)
		assert.Equal(t, notFound, <-l.ask(t.Context(), absent))
		assert.False(t, l.stored().Found())
		assert.Empty(t, must(l.Keys("*")))
		assert.Equal(t, empty, snapshotOf(l.Store))

		now.Add(time.Minute - time.Millisecond)
		assert.Equal(t, notFound, <-l.ask(t.Context(), l.slowly))
		assert.Equal(t, store.Stats{Misses: 3, Loads: 1}, l.Stats())
		now.Add(time.Millisecond)
		assert.Equal(t, answer{value: "load1"}, <-l.ask(t.Context(), l.slowly))
	})
}

func TestAnAbsenceLosesToAWriteOrADeletion(t *testing.T) {
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
				during := l.ask(t.Context(), func(ctx context.Context) (string, expiry.When, error) {
					time.Sleep(time.Second)
					return absent(ctx)
				})
				remove(l)
				assert.Equal(t, notFound, <-during)
				assert.Equal(t, notFound, <-l.ask(t.Context(), absent))
				assert.EqualValues(t, 2, l.Stats().Loads)

				remove(l)
				time.Sleep(time.Millisecond)
				assert.Equal(t, answer{value: "load1"}, <-l.ask(t.Context(), l.slowly))
			})
		})
	}
}

func TestAWriteAnswersInPlaceOfAnAbsence(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		assert.Equal(t, answer{value: "written"}, <-l.ask(t.Context(), func(ctx context.Context) (string, expiry.When, error) {
			l.write("written", never)
			return absent(ctx)
		}))
		assert.Equal(t, "written", l.stored().Value)
	})
}

func TestOnlyAbsentIsRemembered(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		nested := func(ctx context.Context) (string, expiry.When, error) {
			value, err := l.GetOrLoad(ctx, "other", absent)
			return value, inHour, err
		}
		for _, load := range []store.Loader{fails(store.ErrNotFound), fails(store.Absent(0)), nested} {
			assert.Equal(t, notFound, <-l.ask(t.Context(), load))
		}
		assert.ErrorIs(t, (<-l.ask(t.Context(), fails(store.Absent(-1)))).err, store.ErrInvalidExpiry)
		assert.Equal(t, answer{value: "load1"}, <-l.ask(t.Context(), l.slowly))
	})
}

func TestAFullStoreRemembersAnAbsence(t *testing.T) {
	forKeyAndField(t, store.Options{MaxBytes: 1}, func(t *testing.T, l *loading) {
		assert.Equal(t, notFound, <-l.ask(t.Context(), absent))
		assert.Equal(t, notFound, <-l.ask(t.Context(), l.slowly))
	})
}

func TestAbsencesAreBoundedInMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const maxBytes = 8 << 20
	long := strings.Repeat("k", 4<<10)
	for name, entry := range map[string]func(i int) (key, field string){
		"one hash":    func(i int) (string, string) { return "h", numbered("f", i) },
		"many hashes": func(i int) (string, string) { return numbered("h", i), "f" },
		"long keys":   func(i int) (string, string) { return numbered(long, i), "f" },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, store.Options{MaxBytes: maxBytes})
			before := heap()
			for i := range 6000 {
				key, field := entry(i)
				for range 2 {
					_, err := s.HGetOrLoad(t.Context(), key, field, absent)
					require.ErrorIs(t, err, store.ErrNotFound)
				}
			}
			assert.EqualValues(t, 6000, s.Stats().Loads, "%s: the newest is always remembered", name)
			assert.Less(t, heap()-before, int64(maxBytes/4), name)
		})
	}
}
