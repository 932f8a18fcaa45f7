package store_test

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const everyCause = allCauses | store.Written | store.Rescheduled

// mirror is a copy of a store that is built from its events alone. Look at it
// only after a Sweep.
type mirror struct {
	keys map[string]*refKey
	// faults counts events that contradict what came before them.
	faults int
}

func mirrorOf(s *store.Store) *mirror {
	m := &mirror{keys: map[string]*refKey{}}
	s.Subscribe(everyCause, m.apply)
	return m
}

func (m *mirror) apply(e store.Event) {
	k, entry := m.keys[e.Key], refEntry{e.Value, e.Deadline}
	switch {
	case e.Cause == store.Written && e.IsField:
		if k == nil {
			k = &refKey{fields: map[string]refEntry{}}
			m.keys[e.Key] = k
		}
		_, taken := k.fields[e.Field]
		m.expect(!taken)
		k.fields[e.Field] = entry
	case e.Cause == store.Written:
		m.expect(k == nil)
		m.keys[e.Key] = &refKey{refEntry: entry}
	case e.Cause == store.Rescheduled && e.IsField:
		m.expect(k.fields[e.Field].value == e.Value)
		k.fields[e.Field] = entry
	case e.Cause == store.Rescheduled:
		m.expect(k.value == e.Value && (k.fields != nil) == (e.Type() == store.TypeHash))
		k.deadline = e.Deadline
	case k == nil: // Restore tells of what it left out
		m.expect(e.Cause == store.Expired || e.Cause == store.Evicted)
	case e.IsField:
		old, known := k.fields[e.Field]
		m.expect(old == entry || !known && e.Cause&(store.Expired|store.Evicted) != 0)
		if delete(k.fields, e.Field); e.KeyGone {
			m.expect(len(k.fields) == 0)
			delete(m.keys, e.Key)
		}
	default:
		m.expect(k.refEntry == entry && maps.Equal(k.values(), maps.Collect(e.Fields())))
		delete(m.keys, e.Key)
	}
}

func (m *mirror) expect(ok bool) {
	if !ok {
		m.faults++
	}
}

// requireEqualTo compares the mirror with a store that has just been swept.
func (m *mirror) requireEqualTo(t require.TestingT, s *store.Store, now int64) {
	require.Zero(t, m.faults, "events that contradict earlier ones")
	for _, k := range m.keys {
		k.order = slices.Collect(maps.Keys(k.fields))
	}
	require.Equal(t, must(contentsOf(s)), must(contentsOf(&reference{now: now, keys: m.keys})))
}

// TestModel holds a mirror to every history without eviction. This adds eviction,
// and many goroutines.
func TestAMirrorKeepsUpWithAFullBusyStore(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy.String(), func(t *testing.T) {
			clock := newHandClock(epoch)
			s := open(t, store.Options{Clock: clock, MaxBytes: 24 << 10, Eviction: policy, EventBuffer: 64})
			m := mirrorOf(s)
			var keys []string
			for i := range 300 {
				keys = append(keys, numbered("k", i))
			}
			var running sync.WaitGroup
			for client := range uint64(200) {
				d := dice{rand.New(rand.NewPCG(client, 1)), keys, someFields, epoch}
				running.Go(func() {
					for range scaled(100, 20) {
						d.now = clock.milli.Add(d.Int64N(40) / 39)
						switch a, roll := d.args(), d.IntN(2000); {
						case roll == 0:
							assert.NoError(t, s.FlushAll())
						case roll < 4:
							if err := s.Restore(bytes.NewReader(snapshotOf(s))); !errors.Is(err, store.ErrFull) {
								assert.NoError(t, err)
							}
						case roll < 500:
							_ = s.Update([]string{a.key, a.other}, func(tx *store.Tx) error {
								_, _ = tx.HMSet(a.key, inHour, a.pairs(a.fields)...)
								_ = pick(d, tx.Rename, tx.Copy)(a.key, a.other)
								_, _ = tx.HSet(a.other, a.field, a.value, a.when)
								return pick(d, nil, nil, errAbort)
							})
						default:
							d.operation(keyedOperations).run(s, a)
						}
					}
				})
			}
			running.Wait()
			s.Sweep()
			assert.Equal(t, policy != store.EvictNone, s.Stats().Evicted > 0)
			m.requireEqualTo(t, s, clock.milli.Load())
		})
	}
}

func TestWritesAreToldOnlyToThoseWhoAsk(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	old, writes := record(s, allCauses), record(s, store.Written|store.Rescheduled)
	require.NoError(t, s.Set("k", "1", inSecond))
	must(s.Append("k", "2"))
	must(s.Persist("k"))
	must(s.HSet("h", "f", "v", never))
	must(s.HExpire("h", "f", inHour, expiry.Always))
	must(s.Expire("h", inSecond, expiry.Always))
	require.NoError(t, s.Rename("h", "k"))
	s.Sweep()

	second, hour := time.UnixMilli(epoch+1000), time.UnixMilli(epoch+3_600_000)
	var got []told
	for _, e := range writes.take() {
		got = append(got, toldOf(e))
	}
	wholeHash := map[string]string{}
	assert.Equal(t, []told{
		{Key: "k", Value: "1", Deadline: second, Cause: store.Written},
		{Key: "k", Value: "12", Deadline: second, Cause: store.Written},
		{Key: "k", Value: "12", Cause: store.Rescheduled},
		{Key: "h", Field: "f", Value: "v", Cause: store.Written, IsField: true},
		{Key: "h", Field: "f", Value: "v", Deadline: hour, Cause: store.Rescheduled, IsField: true},
		{Key: "h", Deadline: second, Cause: store.Rescheduled, Fields: wholeHash},
		{Key: "k", Field: "f", Value: "v", Deadline: hour, Cause: store.Written, IsField: true},
		{Key: "k", Deadline: second, Cause: store.Rescheduled, Fields: wholeHash},
	}, got)
	assert.Equal(t, []string{"Replaced k=1", "Replaced k=12", "Deleted h="}, old.brief())
	assert.Equal(t, "Written|Rescheduled", (store.Written | store.Rescheduled).String())
}
