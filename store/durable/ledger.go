package durable

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
)

// ledger is the expiries that a directory owes its listener. Each such debt has a number,
// and is kept as the effect that records it, which takes about what its entry did.
type ledger struct {
	mu           sync.Mutex // taken under the log's lock on appending
	listened     bool       // only then are debts made
	latest       uint64     // number
	groups       map[uint64]*group
	count, bytes int64
}

// group is the debts whose numbers are the same when divided by groupSize. What its slices
// hold never changes, so a copy of it can be read with no lock.
type group struct {
	open   uint64          // a bit for each that is still owed
	packed []byte          // the small ones, encoded
	large  []effect.Effect // the others, which share their memory with the event
}

const (
	groupSize = 64
	maxPacked = 256
)

func placeOf(number uint64) (group, bit uint64) { return number / groupSize, 1 << (number % groupSize) }

func bytesOf(e *effect.Effect) int64 {
	bytes := int64(len(e.Key)) + int64(len(e.Field)) + int64(len(e.Value))
	if e.Hash != nil {
		bytes += int64(e.Hash.Bytes())
	}
	return bytes
}

// apply takes in an effect of which OfExpiries is true.
func (l *ledger) apply(e *effect.Effect) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = max(l.latest, e.Number)
	switch e.Kind {
	case effect.Forget:
		l.listened, l.groups, l.count, l.bytes = false, nil, 0, 0
	case effect.Listen:
		l.listened = true
	case effect.Told:
		l.listened = true // Version 1 has no other way to say so.
		l.remove(e.Number)
	default:
		l.listened = true
		l.add(e)
	}
}

// owe makes the debt of an expiry and notes its number in the record, unless nobody listens.
func (l *ledger) owe(r *change.Record) (debt effect.Effect, owed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listened {
		l.latest++
		r.Serial, debt = l.latest, effect.Owed(r, l.latest)
		l.add(&debt)
	}
	return debt, l.listened
}

// add needs l.mu, as remove does.
func (l *ledger) add(e *effect.Effect) {
	index, bit := placeOf(e.Number)
	if l.groups == nil {
		l.groups = map[uint64]*group{}
	}
	g := l.groups[index]
	if g == nil {
		g = &group{}
		l.groups[index] = g
	}
	if g.open&bit != 0 {
		return
	}
	g.open |= bit
	l.count++
	if e.Hash != nil || bytesOf(e) > maxPacked {
		g.large = append(g.large, *e)
		l.bytes += bytesOf(e)
		return
	}
	out := effect.Encoder{Bytes: g.packed}
	out.Add(e)
	l.bytes += int64(len(out.Bytes) - len(g.packed))
	g.packed = out.Bytes
}

func (l *ledger) remove(number uint64) {
	index, bit := placeOf(number)
	g := l.groups[index]
	if g == nil || g.open&bit == 0 {
		return
	}
	g.open &^= bit
	l.count--
	if at := slices.IndexFunc(g.large, func(e effect.Effect) bool { return e.Number == number }); at >= 0 {
		l.bytes -= bytesOf(&g.large[at])
		g.large = slices.Concat(g.large[:at], g.large[at+1:])
	}
	if g.open == 0 {
		l.bytes -= int64(len(g.packed))
		delete(l.groups, index)
	}
}

// ledgerTotals is a ledger's state at one moment.
type ledgerTotals struct {
	listened     bool
	latest       uint64
	count, bytes int64
}

func (l *ledger) totals() ledgerTotals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return ledgerTotals{l.listened, l.latest, l.count, l.bytes}
}

// debts returns those that are owed now, oldest first. It copies none of them.
func (l *ledger) debts() iter.Seq[*effect.Effect] {
	l.mu.Lock()
	defer l.mu.Unlock()
	groups := make([]group, 0, len(l.groups))
	for _, index := range slices.Sorted(maps.Keys(l.groups)) {
		groups = append(groups, *l.groups[index])
	}
	return func(yield func(*effect.Effect) bool) {
		var slots [groupSize]effect.Effect
		for _, g := range groups {
			g.unpack(&slots)
			for i := range slots {
				if g.open&(1<<i) != 0 && !yield(&slots[i]) {
					return
				}
			}
		}
	}
}

// debt returns one that is owed.
func (l *ledger) debt(number uint64) effect.Effect {
	l.mu.Lock()
	g := *l.groups[number/groupSize]
	l.mu.Unlock()
	var slots [groupSize]effect.Effect
	g.unpack(&slots)
	return slots[number%groupSize]
}

// unpack fills the slots of the open debts, and perhaps others.
func (g *group) unpack(slots *[groupSize]effect.Effect) {
	_ = effect.Each(string(g.packed), func(e *effect.Effect) error { // It was encoded here.
		slots[e.Number%groupSize] = *e
		return nil
	})
	for _, e := range g.large {
		slots[e.Number%groupSize] = e
	}
}

// Untold returns what a snapshot must hold of the ledger as it is now.
func (l *ledger) Untold() iter.Seq[string] {
	const payloadSize = 64 << 10
	listened, debts := l.totals().listened, l.debts()
	return func(yield func(string) bool) {
		if !listened {
			return
		}
		var out effect.Encoder
		out.Add(&effect.Effect{Kind: effect.Listen, Deadline: deadline.Never})
		for e := range debts {
			if len(out.Bytes) >= payloadSize {
				if !yield(string(out.Bytes)) {
					return
				}
				out = effect.Encoder{Bytes: out.Bytes[:0]}
			}
			out.Add(e)
		}
		yield(string(out.Bytes))
	}
}

// Inherit makes debts of those that a snapshot has, and so has a listener from now on.
func (l *ledger) Inherit(untold []change.Record) {
	l.apply(&effect.Effect{Kind: effect.Listen})
	l.oweAll(untold)
}

// oweAll is owe for each expiry in a batch that is not logged.
func (l *ledger) oweAll(batch []change.Record) {
	for i := range batch {
		if batch[i].Cause == change.Expired {
			l.owe(&batch[i])
		}
	}
}
