package store_test

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// reference is the store as a map of maps. It removes what is due the moment
// its clock moves, so no operation of it ever meets an expired entry.
type reference struct {
	store.Commands // nil: it only lends the seal

	now     int64
	keys    map[string]*refKey
	told    []told
	expired int
}

// refEntry is a string or a field. The zero deadline is none.
type refEntry struct {
	value    string
	deadline time.Time
}

type refKey struct {
	refEntry
	fields map[string]refEntry // nil in a string
	order  []string            // of the fields' creation
	wasBig bool                // so that the store need not keep that order
}

// told is a store.Event that can be compared.
type told struct {
	Key, Field, Value string
	Deadline          time.Time
	Cause             store.Cause
	IsField, KeyGone  bool
	Fields            map[string]string
}

func toldOf(e store.Event) told {
	t := told{e.Key, e.Field, e.Value, e.Deadline, e.Cause, e.IsField, e.KeyGone, nil}
	if e.Type() == store.TypeHash && !e.IsField {
		t.Fields = maps.Collect(e.Fields())
	}
	return t
}

func newReference(now int64) *reference { return &reference{now: now, keys: map[string]*refKey{}} }

func (k *refKey) clone() *refKey {
	return &refKey{k.refEntry, maps.Clone(k.fields), slices.Clone(k.order), k.wasBig}
}

func (k *refKey) values() map[string]string {
	if k.fields == nil {
		return nil
	}
	values := map[string]string{}
	for name, f := range k.fields {
		values[name] = f.value
	}
	return values
}

func (r *reference) clone() *reference {
	clone := *r
	clone.keys, clone.told = map[string]*refKey{}, slices.Clip(r.told)
	for key, k := range r.keys {
		clone.keys[key] = k.clone()
	}
	return &clone
}

// later compares deadlines, of which none is the latest.
func later(a, b time.Time) bool { return !b.IsZero() && (a.IsZero() || a.After(b)) }

func (r *reference) due(deadline time.Time) bool { return !later(deadline, time.UnixMilli(r.now)) }

// moveTo sets the clock. Fields that are due no later than their key go first.
func (r *reference) moveTo(now int64) {
	r.now = now
	for _, key := range slices.Sorted(maps.Keys(r.keys)) {
		k := r.keys[key]
		for _, name := range slices.Clone(k.order) {
			if until := k.fields[name].deadline; r.due(until) && !later(until, k.deadline) {
				r.expired++
				r.dropField(key, name, store.Expired)
			}
		}
		if r.keys[key] != nil && r.due(k.deadline) {
			r.expired++
			r.dropKey(key, store.Expired)
		}
	}
}

func (r *reference) restore(saved *reference) {
	_ = r.FlushAll()
	r.keys = saved.clone().keys
	r.moveTo(r.now)
}

func (r *reference) dropKey(key string, cause store.Cause) bool {
	k := r.keys[key]
	if k == nil {
		return false
	}
	delete(r.keys, key)
	r.told = append(r.told, told{key, "", k.value, k.deadline, cause, false, cause != store.Replaced, k.values()})
	return true
}

func (r *reference) putString(key, value string, deadline time.Time) {
	if r.due(deadline) {
		r.dropKey(key, store.Deleted)
		return
	}
	r.dropKey(key, store.Replaced)
	r.keys[key] = &refKey{refEntry: refEntry{value, deadline}}
}

func (r *reference) field(key, name string) (f refEntry, found bool) {
	if k := r.keys[key]; k != nil {
		f, found = k.fields[name]
	}
	return f, found
}

func (r *reference) dropField(key, name string, cause store.Cause) bool {
	f, found := r.field(key, name)
	if !found {
		return false
	}
	k := r.keys[key]
	delete(k.fields, name)
	k.order = slices.DeleteFunc(k.order, func(other string) bool { return other == name })
	if len(k.fields) == 0 {
		delete(r.keys, key)
	}
	r.told = append(r.told, told{key, name, f.value, f.deadline, cause, true, len(k.fields) == 0, nil})
	return true
}

func (r *reference) putField(key, name, value string, deadline time.Time) {
	if r.due(deadline) {
		r.dropField(key, name, store.Deleted)
		return
	}
	if r.keys[key] == nil {
		r.keys[key] = &refKey{fields: map[string]refEntry{}}
	}
	k := r.keys[key]
	if old, found := k.fields[name]; found {
		r.told = append(r.told, told{key, name, old.value, old.deadline, store.Replaced, true, false, nil})
	} else {
		k.order = append(k.order, name)
	}
	k.fields[name] = refEntry{value, deadline}
	k.wasBig = k.wasBig || len(k.fields) > 24
}

func (r *reference) typeOf(key string) store.Type {
	switch k := r.keys[key]; {
	case k == nil:
		return store.TypeNone
	case k.fields == nil:
		return store.TypeString
	default:
		return store.TypeHash
	}
}

// refuse returns the error of a call on a key that must hold want, if anything.
func (r *reference) refuse(key string, want store.Type, when expiry.When) error {
	last := int64(math.MaxInt64)
	if want == store.TypeHash {
		last = lastFieldMilli
	}
	after, isRelative := when.RelativeMilli()
	at, _ := when.AbsoluteMilli()
	if when.Err() != nil || at > last || isRelative && r.now > last-after {
		return store.ErrInvalidExpiry
	}
	if held := r.typeOf(key); want != store.TypeNone && held != store.TypeNone && held != want {
		return store.ErrWrongType
	}
	return nil
}

// refuseValue is refuse for a call that writes a value.
func (r *reference) refuseValue(key string, want store.Type, when expiry.When) error {
	if when == expiry.After(0) {
		return store.ErrInvalidExpiry
	}
	return r.refuse(key, want, when)
}

func (r *reference) refusePairs(key string, want store.Type, when expiry.When, pairs []store.Pair) error {
	if len(pairs) == 0 {
		return r.refuse(key, want, when)
	}
	return r.refuseValue(key, want, when)
}

func (r *reference) resolve(when expiry.When, current time.Time) time.Time {
	if after, ok := when.RelativeMilli(); ok {
		return time.UnixMilli(r.now + after)
	}
	if at, ok := when.AbsoluteMilli(); ok {
		return time.UnixMilli(at)
	}
	if when == expiry.Keep() {
		return current
	}
	return time.Time{}
}

func (r *reference) ttl(deadline time.Time) expiry.TTL {
	if deadline.IsZero() {
		return expiry.TTLWithout(expiry.NoDeadline)
	}
	at := deadline.UnixMilli()
	if r.now < 0 && at > math.MaxInt64+r.now {
		return expiry.TTLUntilMilli(at, math.MaxInt64)
	}
	return expiry.TTLUntilMilli(at, at-r.now)
}

// judge says what an Expire does to an entry that exists.
func (r *reference) judge(cond expiry.Cond, current, next time.Time) expiry.Result {
	for bit, holds := range map[expiry.Cond]bool{
		expiry.NX: current.IsZero(), expiry.XX: !current.IsZero(),
		expiry.GT: later(next, current), expiry.LT: later(current, next),
	} {
		if cond&bit != 0 && !holds {
			return expiry.NotMet
		}
	}
	if r.due(next) {
		return expiry.Deleted
	}
	return expiry.Updated
}

// yielding iterates over items, or yields err alone.
func yielding[E string | store.Pair](items []E, err error) func(func(E, error) bool) {
	return func(yield func(E, error) bool) {
		if err != nil {
			var none E
			yield(none, err)
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
