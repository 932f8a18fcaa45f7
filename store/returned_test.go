package store_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestAReturnedStringNeverChanges(t *testing.T) {
	s, clock := openManual(t, store.Options{MaxBytes: 1 << 30, Eviction: store.EvictLRU})
	var mu sync.Mutex
	var returned, copies []string
	hold := func(texts ...string) {
		mu.Lock()
		defer mu.Unlock()
		for _, text := range texts {
			returned, copies = append(returned, text), append(copies, strings.Clone(text))
		}
	}
	s.Subscribe(allCauses, func(e store.Event) { hold(e.Key, e.Field, e.Value) })

	var running sync.WaitGroup
	for client := range uint64(3) {
		d := dice{rand.New(rand.NewPCG(client, 0)), someKeys, someFields, epoch}
		for i := range 40 {
			d.fields = append(d.fields[:len(d.fields):len(d.fields)], numbered("g", i))
		}
		running.Go(func() {
			for range scaled(10_000, 2_000) {
				d.now = clock.milli.Add(d.Int64N(2))
				a := d.args()
				_ = s.UpdateAll(func(tx *store.Tx) error {
					d.operation(operations).run(tx, a)
					value, _ := tx.Get(a.key)
					hold(value)
					return pick(d, nil, nil, errAbort)
				})
				value, _ := s.HGet(a.key, a.field)
				names, _ := s.HKeys(a.key)
				key, _ := s.RandomKey()
				hold(append(names, value, key)...)
			}
		})
	}
	running.Wait()
	require.NoError(t, s.Check())
	require.NoError(t, s.Close())
	runtime.GC()
	require.NotEmpty(t, strings.Join(returned, ""))
	assert.True(t, assert.ObjectsAreEqual(copies, returned))
}

// showing returns a function that prints a call's result as it is by then.
func showing[T any](result T, err error) func() string {
	return func() string { return fmt.Sprint(result, err) }
}

// heardOf returns the events of one cause that a change leads to. Nothing observes the
// writes after it.
func heardOf(s *store.Store, cause store.Cause, change func()) (events []store.Event) {
	defer s.Subscribe(cause, func(e store.Event) { events = append(events, e) })()
	change()
	s.Sweep()
	return events
}

// A value that nobody was given is overwritten in place, so each way of getting one is
// tried as the only read between two writes.
func TestAValueOutlastsTheNextWriteOfItsLength(t *testing.T) {
	for name, read := range map[string]func(s *store.Store, field string) func() string{
		"HGet": func(s *store.Store, f string) func() string { return showing(s.HGet("h", f)) },
		"HGetWithTTL": func(s *store.Store, f string) func() string {
			value, _, err := s.HGetWithTTL("h", f)
			return showing(value, err)
		},
		"HGetEx":         func(s *store.Store, f string) func() string { return showing(s.HGetEx("h", f, never)) },
		"HGetDel":        func(s *store.Store, f string) func() string { return showing(s.HGetDel("h", f)) },
		"HMGet":          func(s *store.Store, f string) func() string { return showing(s.HMGet("h", f, "absent")) },
		"HGetAll":        func(s *store.Store, _ string) func() string { return showing(s.HGetAll("h")) },
		"HGetAllWithTTL": func(s *store.Store, _ string) func() string { return showing(s.HGetAllWithTTL("h")) },
		"HVals":          func(s *store.Store, _ string) func() string { return showing(s.HVals("h")) },
		"HScan":          func(s *store.Store, _ string) func() string { return showing(collect(s.HScan("h", "*"))) },
		"HRandFields":    func(s *store.Store, _ string) func() string { return showing(s.HRandFields("h", -2)) },
		"HSoonest":       func(s *store.Store, _ string) func() string { return showing(s.HSoonest("h", 1)) },
		"HLatest":        func(s *store.Store, _ string) func() string { return showing(s.HLatest("h", 1)) },
		"HGetOrLoad": func(s *store.Store, f string) func() string {
			return showing(s.HGetOrLoad(t.Context(), "h", f, func(context.Context) (string, expiry.When, error) { return "", never, errAbort }))
		},
		"HGetEx in Update": func(s *store.Store, f string) (show func() string) {
			_ = s.Update([]string{"h"}, func(tx *store.Tx) error { show = showing(tx.HGetEx("h", f, never)); return nil })
			return show
		},
		"the new value of an event": func(s *store.Store, f string) func() string {
			return showing(heardOf(s, store.Written, func() { must(s.HSet("h", f, "old", never)) })[0].Value, nil)
		},
		"the old value of an event": func(s *store.Store, f string) func() string {
			return showing(heardOf(s, store.Replaced, func() { must(s.HSet("h", f, "mid", never)) })[0].Value, nil)
		},
		"a rescheduled value": func(s *store.Store, f string) func() string {
			return showing(heardOf(s, store.Rescheduled, func() { must(s.HPersist("h", f)) })[0].Value, nil)
		},
		"a hash renamed and back": func(s *store.Store, _ string) func() string {
			e := heardOf(s, store.Deleted, func() { _, _ = s.Rename("h", "g"), s.Rename("g", "h") })[0]
			return func() string { return fmt.Sprint(maps.Collect(e.Fields())) }
		},
		"a copy": func(s *store.Store, _ string) func() string {
			_ = s.Copy("h", "copy")
			return func() string { return fmt.Sprint(s.HGetAll("copy")) }
		},
	} {
		for _, shape := range []struct {
			fields int
			prefix string
		}{{3, "f"}, {100, "f"}, {3, strings.Repeat("f", 300)}, {scaled(17_000, 200), "f"}} {
			s, _ := openManual(t, store.Options{})
			write := func(value string) {
				for i := range shape.fields {
					must(s.HSet("h", numbered(shape.prefix, i), value, inHour))
				}
			}
			write("old")
			show := read(s, shape.prefix+"0")
			before := show()
			write("new")
			assert.True(t, strings.Contains(before, "old") && show() == before, "%s, of %d fields", name, shape.fields)
		}
	}
}

func TestRewritingWhatNobodyReadAllocatesNothing(t *testing.T) {
	s := open(t, store.Options{MaxBytes: 1 << 30, Eviction: store.EvictCold})
	for key, fields := range map[string]int{"small": 10, "big": 1000} {
		fillHash(s, key, fields, inHour)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			for range 100 {
				must(s.HSet(key, "f3", "v9", inHour))
				must(s.HExpire(key, "f3", inHour, expiry.Always))
			}
		}), key)
		assert.Equal(t, "v9", must(s.HGet(key, "f3")))
	}
}

// Every value is one letter eight times, so that a torn or changed one shows.
func TestOverwritingBesideReadersSnapshotsAndEviction(t *testing.T) {
	s := openSharded(t, store.Options{MaxBytes: 16 << 10, Eviction: store.EvictCold}, 2)
	whole := func(value string) bool { return len(value) == 8 && strings.Count(value, value[:1]) == 8 }
	var running sync.WaitGroup
	for client := range uint64(100) {
		random := rand.New(rand.NewPCG(client, 0))
		running.Go(func() {
			var returned, copies []string
			hold := func(value string) { returned, copies = append(returned, value), append(copies, strings.Clone(value)) }
			for range scaled(3000, 600) {
				key := random.IntN(8)
				hash, field := numbered("h", key), numbered("f", random.IntN(2<<key))
				switch roll := random.IntN(1000); {
				case roll < 700:
					must(s.HSet(hash, field, strings.Repeat(string(rune('a'+roll%26)), 8), inHour))
				case roll < 750:
					must(s.HDel(hash, field))
				case roll < 995:
					if value, err := s.HGet(hash, field); err == nil {
						hold(value)
					}
				case roll < 997:
					heardOf(s, store.Replaced, runtime.Gosched) // a subscriber comes in mid-write
				default:
					restored := must(store.New(store.Options{ManualSweep: true}))
					assert.NoError(t, restored.Restore(bytes.NewReader(snapshotOf(s))))
					for _, value := range must(restored.HVals(hash)) {
						hold(value)
					}
					assert.NoError(t, restored.Close())
				}
			}
			assert.Equal(t, copies, returned)
			for _, value := range returned {
				assert.True(t, whole(value), value)
			}
		})
	}
	running.Wait()
	assert.Positive(t, s.Stats().Evicted)
}
