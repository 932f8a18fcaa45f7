package store_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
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

// show prints what a call returned, as that is by then.
type show func() string

func showing[T any](result T) show { return func() string { return fmt.Sprint(result) } }

// callOnField calls a method with the key h, a field, and whatever else it takes.
func callOnField(method reflect.Value, field, value string) show {
	texts := []string{"h", field, value, value}
	var arguments []reflect.Value
	for i := range method.Type().NumIn() {
		argument := reflect.New(method.Type().In(i)).Elem()
		switch p := argument.Addr().Interface().(type) {
		case *string:
			*p, texts = texts[0], texts[1:]
		case *[]string:
			*p = texts[:1]
		case *int:
			*p = 2
		case *expiry.When:
			*p = never
		}
		arguments = append(arguments, argument)
	}
	call := method.Call
	if method.Type().IsVariadic() {
		call = method.CallSlice
	}
	return showing(call(arguments)[0])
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
	t.Run("short", func(t *testing.T) { testValuesOutlastWrites(t, "", scaled(17_000, 200)) })
	t.Run("long", func(t *testing.T) { testValuesOutlastWrites(t, strings.Repeat(".", 300), 200) })
}

func testValuesOutlastWrites(t *testing.T, padding string, mostFields int) {
	reads := map[string]func(s *store.Store, field string) show{
		"HScan": func(s *store.Store, _ string) show { return showing(must(collect(s.HScan("h", "*")))) },
		"HScanPage": func(s *store.Store, _ string) show {
			return showing(must(hashPages(s, args{key: "h", pattern: "*", count: 9})))
		},
		"HGetOrLoad": func(s *store.Store, f string) show {
			return showing(must(s.HGetOrLoad(t.Context(), "h", f, func(context.Context) (string, expiry.When, error) { return "", never, errAbort })))
		},
		"HGetEx in Update": func(s *store.Store, f string) (got show) {
			_ = s.Update([]string{"h"}, func(tx *store.Tx) error { got = showing(must(tx.HGetEx("h", f, never))); return nil })
			return got
		},
		"the new value of an event": func(s *store.Store, f string) show {
			return showing(heardOf(s, store.Written, func() { must(s.HSet("h", f, "old"+padding, never)) })[0].Value)
		},
		"the old value of an event": func(s *store.Store, f string) show {
			return showing(heardOf(s, store.Replaced, func() { must(s.HSet("h", f, "mid"+padding, never)) })[0].Value)
		},
		"a rescheduled value": func(s *store.Store, f string) show {
			return showing(heardOf(s, store.Rescheduled, func() { must(s.HPersist("h", f)) })[0].Value)
		},
		// These two are read late, and must not share the pages that are written to.
		"a hash renamed and back": func(s *store.Store, _ string) show {
			e := heardOf(s, store.Deleted, func() { _, _ = s.Rename("h", "g"), s.Rename("g", "h") })[0]
			return func() string { return fmt.Sprint(maps.Collect(e.Fields())) }
		},
		"a copy": func(s *store.Store, _ string) show {
			_ = s.Copy("h", "copy")
			return func() string { return fmt.Sprint(s.HGetAll("copy")) }
		},
	}
	for _, op := range operations {
		if reads[op.name] == nil && strings.HasPrefix(op.name, "H") {
			reads[op.name] = func(s *store.Store, f string) show {
				return callOnField(reflect.ValueOf(s).MethodByName(op.name), f, "old"+padding)
			}
		}
	}
	for _, shape := range []struct {
		fields int
		prefix string
	}{{3, "f"}, {100, "f"}, {3, strings.Repeat("f", 300)}, {mostFields, "f"}} {
		var valued []string
		for name, read := range reads {
			s, _ := openManual(t, store.Options{})
			write := func(value string) {
				for i := range shape.fields {
					must(s.HSet("h", numbered(shape.prefix, i), value+padding, inHour))
				}
			}
			write("1st") // growing pins long values, and the next write frees them
			write("old")
			got := read(s, shape.prefix+"0")
			write("new")
			if assert.False(t, strings.Contains(got(), "new"), "%s, of %d fields", name, shape.fields) && strings.Contains(got(), "old") {
				valued = append(valued, name)
			}
		}
		assert.Len(t, valued, 22, "the reads that return a value")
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

		long := strings.Repeat("v", 1000)
		must(s.HSet(key, "f3", long, inHour))
		must(s.HGet(key, "f3")) // which costs only the next write, the one that is not counted
		assert.Zero(t, testing.AllocsPerRun(10, func() { must(s.HSet(key, "f3", long, inHour)) }), key)
	}
}

func TestRewritingAStringOrACounterAllocatesNothing(t *testing.T) {
	s := open(t, store.Options{MaxBytes: 1 << 30, Eviction: store.EvictCold})
	must(s.IncrBy("n", 1000, inHour))
	must(s.HIncrBy("h", "n", 1000, inHour))
	require.NoError(t, s.Set("k", "value", inHour))
	must(s.Get("k")) // which costs only the next write, the one that is not counted
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		_ = s.Set("k", "longer", inSecond)
		must(s.SetIfEqual("k", "longer", "short", inHour))
		must(s.IncrBy("n", 1, inHour))
		_, _, _ = s.IncrEx("n", 1, inHour, store.IncrOptions[int64]{})
		must(s.HIncrBy("h", "n", 1, inHour))
	}))
	assert.Equal(t, []string{"short", "1022", "1011"}, []string{must(s.Get("k")), must(s.Get("n")), must(s.HGet("h", "n"))})
}

// A string that nobody was given is overwritten in place, so each way of getting one is tried as
// the only read between two writes.
func TestAStringOutlastsTheNextWrite(t *testing.T) {
	for _, padding := range []string{"", strings.Repeat(".", 300)} {
		for name, read := range map[string]func(s *store.Store) string{
			"Get":        func(s *store.Store) string { return must(s.Get("k")) },
			"GetEx":      func(s *store.Store) string { return must(s.GetEx("k", inHour)) },
			"MGet":       func(s *store.Store) string { return must(s.MGet("k"))[0].Value },
			"GetOrLoad":  func(s *store.Store) string { return must(s.GetOrLoad(t.Context(), "k", stalls)) },
			"GetWithTTL": func(s *store.Store) string { v, _, _ := s.GetWithTTL("k"); return v },
			"GetSet":     func(s *store.Store) string { v, _, _ := s.GetSet("k", "mid"+padding, never); return v },
			"an event": func(s *store.Store) string {
				return heardOf(s, store.Rescheduled, func() { must(s.Expire("k", inHour, expiry.Always)) })[0].Value
			},
			"a rollback": func(s *store.Store) string {
				_ = s.UpdateAll(func(tx *store.Tx) error { _ = tx.Set("k", "mid"+padding, never); return errAbort })
				return strings.Clone(must(s.Get("k")))
			},
			"a snapshot": func(s *store.Store) string {
				require.NoError(t, s.Set(keyIn(s, 0, "ballast"), strings.Repeat("b", 1<<20), never)) // so Save writes before it reads the key
				key := keyIn(s, 63, "k")
				require.NoError(t, s.Set(key, "old"+padding, never))
				var out bytes.Buffer
				require.NoError(t, s.Save(writerFunc(func(p []byte) (int, error) { _ = s.Set(key, "mid"+padding, never); return out.Write(p) })))
				require.NoError(t, s.Restore(&out))
				return must(s.Get(key))
			},
		} {
			s := open(t, store.Options{})
			require.NoError(t, s.Set("k", "old"+padding, never))
			got := read(s)
			require.NoError(t, s.Set("k", "new"+padding, never))
			assert.Equal(t, "old"+padding, got, name)
		}
	}
}

// A page that grows, splits or merges is copied, but its long values are not.
func TestALongValueOutlastsTheMovesOfItsField(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	padding := strings.Repeat(".", 300)
	for step := range 400 {
		must(s.HSet("h", "read", "old"+padding, never))
		value := must(s.HGet("h", "read"))
		if step < 200 {
			must(s.HSet("h", numbered("f", step), "v", never))
		} else {
			must(s.HDel("h", numbered("f", step-200)))
		}
		must(s.HSet("h", "read", "new"+padding, never))
		require.Equal(t, "old"+padding, value, "step %d", step)
	}
}

func TestACopyAndItsSourceKeepTheirOwnLongValues(t *testing.T) {
	padding := strings.Repeat(".", 300)
	for written, other := range map[string]string{"source": "copy", "copy": "source"} {
		s, _ := openManual(t, store.Options{})
		must(s.HSet("source", "f", "old"+padding, never))
		require.NoError(t, s.Copy("source", "copy"))
		must(s.HSet(written, "f", "new"+padding, never))
		assert.Equal(t, "old"+padding, must(s.HGet(other, "f")))
	}
}

// Every value is one letter many times, so that a torn or changed one shows.
func TestOverwritingBesideReadersSnapshotsAndEviction(t *testing.T) {
	t.Run("short", func(t *testing.T) { testOverwritingBesideOthers(t, 8, 16<<10) })
	t.Run("long", func(t *testing.T) { testOverwritingBesideOthers(t, 256, 96<<10) })
}

func testOverwritingBesideOthers(t *testing.T, length int, maxBytes int64) {
	s := openSharded(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictCold}, 2)
	whole := func(value string) bool { return len(value) == length && strings.Count(value, value[:1]) == length }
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
					must(s.HSet(hash, field, strings.Repeat(string(rune('a'+roll%26)), length), inHour))
				case roll < 750:
					must(s.HDel(hash, field))
				case roll < 995:
					if value, err := s.HGet(hash, field); err == nil {
						hold(value)
					}
				case roll < 997:
					for _, e := range heardOf(s, store.Replaced, runtime.Gosched) { // a subscriber comes in mid-write
						hold(e.Value)
					}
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
