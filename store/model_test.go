package store_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// TestModel runs random histories on a store and on the reference, and compares
// every reply, event and count. Only the store's hash seed differs between runs.
func TestModel(t *testing.T) {
	var firstFailure string
	defer func() { assert.Empty(t, firstFailure) }()
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(witness{t, &firstFailure})
		defer m.store.Close()
		salt := rapid.Uint64().Draw(t, "salt")
		t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) {
			// rapid favours small numbers, and so would favour a few operations.
			m.dice.Rand = rand.New(rand.NewPCG(salt, rapid.Uint64().Draw(t, "dice")))
			m.step()
		}})
		m.sweep()
		require.Equal(m.t, must(contentsOf(m.ref)), must(contentsOf(m.store)))
		if m.mirror != nil {
			m.mirror.requireEqualTo(m.t, m.store, m.ref.now)
		}
	})
}

// witness keeps the first failure, which rapid forgets if it depends on the hash
// seed or the sweeper and does not come again.
type witness struct {
	*rapid.T
	first *string
}

func (w witness) Errorf(format string, values ...any) {
	*w.first = cmp.Or(*w.first, fmt.Sprintf(format, values...))
	w.T.Errorf(format, values...)
}

// model is a store and the reference, kept in step.
type model struct {
	t     witness
	dice  dice
	store *store.Store
	ref   *reference
	clock *handClock

	schedule string
	causes   store.Cause
	heard    *recorder
	mirror   *mirror // in some runs
	unseen   []told  // expiries that no call is known to have reported
	saved    []byte
	savedRef *reference
}

func newModel(w witness) *model {
	t := w.T
	start := rapid.SampledFrom([]int64{epoch, 0, -50}).Draw(t, "start")
	m := &model{
		t: w, ref: newReference(start), clock: newHandClock(start),
		dice:     dice{keys: someKeys, fields: someFields, now: start},
		schedule: rapid.SampledFrom([]string{"never", "sometimes", "background", "always"}).Draw(t, "sweeps"),
		causes:   rapid.SampledFrom([]store.Cause{allCauses, allCauses, store.Expired, 0}).Draw(t, "causes"),
	}
	// A cap that is never reached still changes how pages are laid out and shrunk.
	options := rapid.SampledFrom([]store.Options{
		{}, {MaxBytes: 1 << 30}, {MaxBytes: 1 << 30, Eviction: store.EvictLRU}, {MaxBytes: 1 << 30, Eviction: store.EvictCold},
	}).Draw(t, "options")
	options.Clock, options.ManualSweep = m.clock, m.schedule != "background"
	const tags, positions uint64 = 0xff, 0xffff_ffff << 32
	m.store = must(store.NewWithLayout(options,
		rapid.SampledFrom([]int{1, 64, 2}).Draw(t, "shards"),
		rapid.SampledFrom([]uint64{0, 0, tags | positions>>3, 0xa << 60, ^uint64(0)}).Draw(t, "blind bits")))
	if rapid.Bool().Draw(t, "squashed") {
		m.store.SquashEagerly()
	}
	m.heard = record(m.store, m.causes)
	if m.causes == allCauses && rapid.Bool().Draw(t, "mirrored") {
		m.mirror = mirrorOf(m.store)
	}
	return m
}

func (m *model) step() {
	switch roll := m.dice.IntN(100); {
	case roll < 60:
		m.call(m.store, m.dice.operation(operations), m.dice.args())
	case roll < 64:
		m.wither()
	case roll < 72:
		m.bulk(m.store, true)
	case roll < 83:
		m.advance()
	case roll < 84:
		m.stepBack()
	case roll < 95:
		m.transact()
	case roll < 97:
		m.save()
	case roll < 98:
		m.restore()
	case m.schedule != "never":
		m.sweep()
	default:
		require.NoError(m.t, m.store.Check())
	}
	if m.schedule == "always" {
		m.sweep()
	}
}

func (m *model) call(c target, op operation, a args) {
	m.t.Logf("%s: %v", op.name, a)
	require.Equal(m.t, op.run(m.ref, a), op.run(c, a), op.name)
}

// bulk makes a hash or, with anyKey, the key table grow or shrink by hundreds.
func (m *model) bulk(c target, anyKey bool) {
	d := m.dice
	name := pick(d, "HMSet", "HMSet", "HMSet", "HMExpire", "HDel")
	prefix := "f"
	if anyKey && d.IntN(4) == 0 {
		name, prefix = pick(d, "MSet", "Del"), "k"
	}
	names := make([]string, pick(d, 20, 30, 100, 400))
	for i := range names {
		names[i] = numbered(prefix, i)
	}
	key := d.name(d.keys)
	for part := range slices.Chunk(names, len(names)/pick(d, 1, 5, 10)) {
		a := d.args()
		a.key, a.keys, a.fields = key, part, part
		m.call(c, operationNamed(name), a)
	}
}

// wither leaves a hash with one or two live fields among many that are due, and
// goes for those. That is where a hash ends, which chance alone seldom reaches.
func (m *model) wither() {
	outer := m.dice
	defer func() { m.dice = outer }()
	key := outer.name(outer.keys)
	brief := args{key: key, keys: []string{key}, when: expiry.AfterMilli(1)}
	for i := range pick(outer, 3, 40, 100) {
		brief.fields = append(brief.fields, numbered("f", i))
	}
	m.dice.keys, m.dice.fields = brief.keys, brief.fields[:pick(outer, 1, 1, 2)]
	m.call(m.store, operationNamed("Del"), brief)
	m.call(m.store, operationNamed("HMSet"), brief)
	m.call(m.store, operationNamed("HMPersist"), args{key: key, fields: m.dice.fields})
	m.call(m.store, operationNamed("Expire"), args{key: key, when: outer.when()})
	m.moveTo(m.ref.now + 1)
	outer.now = m.dice.now
	if outer.IntN(2) == 0 {
		m.transact()
		return
	}
	m.call(m.store, operationNamed(pick(outer, "HDel", "HGetDel", "HMExpire", "HSet", "TTL")), m.dice.args())
	m.call(m.store, m.dice.operation(operations), m.dice.args())
}

func (m *model) moveTo(now int64) {
	m.t.Logf("clock moves by %d ms", now-m.ref.now)
	before := len(m.ref.told)
	m.clock.milli.Store(now)
	m.ref.moveTo(now)
	m.dice.now = now
	m.unseen = append(m.unseen, m.ref.told[before:]...)
}

// advance moves the clock by chance, onto the next deadline, or just short of it.
func (m *model) advance() {
	next := m.ref.now + 500
	for _, k := range m.ref.keys {
		for _, e := range append(slices.Collect(maps.Values(k.fields)), k.refEntry) {
			if !e.deadline.IsZero() {
				next = min(next, e.deadline.UnixMilli())
			}
		}
	}
	d := m.dice
	m.moveTo(pick(d, next, next, next-1, m.ref.now+d.Int64N(10), m.ref.now+d.Int64N(100)))
}

// stepBack has some call report each expired entry as gone, and then turns the
// clock back to when it was alive. The reference never revives one.
func (m *model) stepBack() {
	for _, gone := range m.unseen {
		name := pick(m.dice, "Type", "TTL", "Exists", "HLen", "HKeys", "Get")
		if gone.IsField {
			name = pick(m.dice, "HGet", "HTTL", "HExists", "HMGet", "HGetWithTTL", "HPersist")
		}
		m.call(m.store, operationNamed(name),
			args{key: gone.Key, keys: []string{gone.Key, ""}, field: gone.Field, fields: []string{gone.Field}})
	}
	m.unseen = nil
	m.moveTo(m.ref.now - 1 - m.dice.Int64N(200))
}

func (m *model) transact() {
	outer := m.dice
	defer func() { m.dice = outer }()
	kind := pick(outer, "Update", "Update", "UpdateAll", "View")
	ending := pick(outer, "commit", "error", "error", "panic")
	m.t.Logf("%s, to end in %s", kind, ending)
	run, ops := m.store.UpdateAll, operations
	if kind != "UpdateAll" {
		m.dice.keys = append(outer.names(outer.keys), outer.name(outer.keys))
		begin := m.store.Update
		if ops = operationsWithout(global); kind == "View" {
			begin, ops = m.store.View, operationsWithout(global|writes)
		}
		run = func(fn func(*store.Tx) error) error { return begin(m.dice.keys, fn) }
	}

	before := m.ref.clone()
	grown := map[string]bool{}
	body := func(tx *store.Tx) error {
		for range m.dice.IntN(12) {
			if kind != "View" && m.dice.IntN(15) == 0 {
				m.bulk(tx, kind == "UpdateAll")
				for _, key := range m.dice.keys {
					grown[key] = true
				}
			} else {
				m.call(tx, m.dice.operation(ops), m.dice.args())
			}
			for key, k := range m.ref.keys {
				grown[key] = grown[key] || k.wasBig
			}
		}
		switch ending {
		case "panic":
			panic(errAbort)
		case "error":
			return errAbort
		}
		return nil
	}
	switch ending {
	case "commit":
		require.NoError(m.t, run(body))
		return
	case "error":
		require.ErrorIs(m.t, run(body), errAbort)
	default:
		require.True(m.t, panicsWithAbort(func() { _ = run(body) }))
	}
	m.ref = before
	for key, k := range m.ref.keys {
		k.wasBig = k.wasBig || grown[key]
	}
}

// panicsWithAbort lets other panics through, as rapid fails a test with one.
func panicsWithAbort(fn func()) (panicked bool) {
	defer func() {
		r := recover()
		if panicked = r == any(errAbort); r != nil && !panicked {
			panic(r)
		}
	}()
	fn()
	return false
}

// save changes the store in the middle of a Save. A value that fills a block
// makes Save write while it still has keys to read.
func (m *model) save() {
	ballast := args{key: numbered("ballast", m.dice.IntN(100)), value: strings.Repeat("b", 64<<10), when: expiry.AfterMilli(1)}
	m.call(m.store, operationNamed("Set"), ballast)
	m.sweep() // or the snapshot would have due entries, which the reference has told of
	m.t.Logf("Save")
	m.savedRef = m.ref.clone()
	var out bytes.Buffer
	require.NoError(m.t, m.store.Save(writerFunc(func(p []byte) (int, error) {
		if out.Len() == 0 {
			m.bulk(m.store, true)
			m.transact()
			for range 10 {
				m.call(m.store, m.dice.operation(operations), m.dice.args())
			}
			m.advance()
		}
		return out.Write(p)
	})))
	m.saved = out.Bytes()
}

func (m *model) restore() {
	if m.saved != nil {
		m.t.Logf("Restore")
		require.NoError(m.t, m.store.Restore(bytes.NewReader(m.saved)))
		m.ref.restore(m.savedRef)
	}
}

// sweep also compares what is exact only after a sweep: the counts and the events.
func (m *model) sweep() {
	before := m.store.Stats()
	removed := m.store.Sweep()
	require.NoError(m.t, m.store.Check())
	stats := m.store.Stats()
	if m.schedule != "background" {
		require.EqualValues(m.t, int64(m.ref.expired)-before.ExpiredLazily-before.ExpiredBySweeper, removed, "swept")
	}
	fields := 0
	for key, k := range m.ref.keys {
		if fields += len(k.fields); k.fields != nil && !k.wasBig {
			require.Equal(m.t, k.order, must(m.store.HKeys(key)), "order of creation")
		}
	}
	require.Equal(m.t, []int64{int64(len(m.ref.keys)), int64(fields), int64(m.ref.expired), 0},
		[]int64{stats.Keys, stats.Fields, stats.ExpiredLazily + stats.ExpiredBySweeper, int64(stats.SweepLag)},
		"keys, fields, expired, lag")

	var heard []told
	for _, e := range m.heard.take() {
		heard = append(heard, toldOf(e))
	}
	want := threads(slices.DeleteFunc(m.ref.told, func(e told) bool { return e.Cause&m.causes == 0 }))
	got := threads(heard)
	for name := range want {
		require.Equal(m.t, want[name], got[name], "events of %+v", name)
	}
	require.Len(m.t, got, len(want))
	m.ref.told, m.unseen = nil, nil
}

// thread names a run of events whose order is fixed.
type thread struct {
	key, field string
	life       int // how often the key has gone before
	isField    bool
}

// threads sorts events into what has a fixed order. A field's expiry is told
// when it is found, so it has a place only among that field's events, and before
// the end of its key. Everything else has its place among all of the key's.
func threads(events []told) map[thread][]told {
	sorted, lives := map[thread][]told{}, map[string]int{}
	for _, e := range events {
		whole := thread{key: e.Key, life: lives[e.Key]}
		if e.KeyGone || !e.IsField {
			lives[e.Key]++
		}
		if !e.IsField || e.Cause != store.Expired {
			sorted[whole] = append(sorted[whole], e)
		} else if e.KeyGone {
			sorted[whole] = append(sorted[whole], told{KeyGone: true})
			e.KeyGone = false
		}
		if own := (thread{e.Key, e.Field, whole.life, true}); e.IsField {
			sorted[own] = append(sorted[own], e)
		}
	}
	return sorted
}

// contentsOf lists every key and field, with its value and deadline.
func contentsOf(c target) (lines []reply, _ error) {
	keys, err := inOrder(c.Keys("*"))
	for _, key := range keys {
		lines = append(lines, reply{values: key}, replyOf(c.TTL(key)), replyOf(c.Get(key)))
		if fields, err := inOrder(c.HKeys(key)); err == nil {
			lines = append(lines, replyOf(fields, nil), replyOf(c.HMGet(key, fields...)))
		}
	}
	return lines, err
}
