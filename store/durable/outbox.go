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

// outbox is the expiry events that a directory's listener has yet to acknowledge. Each has a
// number, and is kept as the effect that records it, which takes about what its entry did.
type outbox struct {
	mu           sync.Mutex // taken under the log's lock on appending
	listened     bool       // only then are events kept
	latest       uint64     // number
	groups       map[uint64]*group
	count, bytes int64
}

// group is the events whose numbers are the same when divided by groupSize. What its slices
// hold never changes, so a copy of it can be read with no lock.
type group struct {
	open   uint64          // a bit for each that is still pending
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
func (o *outbox) apply(e *effect.Effect) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latest = max(o.latest, e.Number)
	switch e.Kind {
	case effect.Forget:
		o.listened, o.groups, o.count, o.bytes = false, nil, 0, 0
	case effect.Listen:
		o.listened = true
	case effect.Ack:
		o.listened = true // Version 1 has no other way to say so.
		o.remove(e.Number)
	default:
		o.listened = true
		o.add(e)
	}
}

// keep adds the event of an expiry and notes its number in the record, unless nobody listens.
func (o *outbox) keep(r *change.Record) (event effect.Effect, kept bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.listened {
		o.latest++
		r.Serial, event = o.latest, effect.PendingOf(r, o.latest)
		o.add(&event)
	}
	return event, o.listened
}

// add needs o.mu, as remove does.
func (o *outbox) add(e *effect.Effect) {
	index, bit := placeOf(e.Number)
	if o.groups == nil {
		o.groups = map[uint64]*group{}
	}
	g := o.groups[index]
	if g == nil {
		g = &group{}
		o.groups[index] = g
	}
	if g.open&bit != 0 {
		return
	}
	g.open |= bit
	o.count++
	if e.Hash != nil || bytesOf(e) > maxPacked {
		g.large = append(g.large, *e)
		o.bytes += bytesOf(e)
		return
	}
	out := effect.Encoder{Bytes: g.packed}
	out.Add(e)
	o.bytes += int64(len(out.Bytes) - len(g.packed))
	g.packed = out.Bytes
}

func (o *outbox) remove(number uint64) {
	index, bit := placeOf(number)
	g := o.groups[index]
	if g == nil || g.open&bit == 0 {
		return
	}
	g.open &^= bit
	o.count--
	if at := slices.IndexFunc(g.large, func(e effect.Effect) bool { return e.Number == number }); at >= 0 {
		o.bytes -= bytesOf(&g.large[at])
		g.large = slices.Concat(g.large[:at], g.large[at+1:])
	}
	if g.open == 0 {
		o.bytes -= int64(len(g.packed))
		delete(o.groups, index)
	}
}

// outboxTotals is an outbox's state at one moment.
type outboxTotals struct {
	listened     bool
	latest       uint64
	count, bytes int64
}

func (o *outbox) totals() outboxTotals {
	o.mu.Lock()
	defer o.mu.Unlock()
	return outboxTotals{o.listened, o.latest, o.count, o.bytes}
}

// events returns those that are pending now, oldest first. It copies none of them.
func (o *outbox) events() iter.Seq[*effect.Effect] {
	o.mu.Lock()
	defer o.mu.Unlock()
	groups := make([]group, 0, len(o.groups))
	for _, index := range slices.Sorted(maps.Keys(o.groups)) {
		groups = append(groups, *o.groups[index])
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

// event returns one that is pending.
func (o *outbox) event(number uint64) effect.Effect {
	o.mu.Lock()
	g := *o.groups[number/groupSize]
	o.mu.Unlock()
	var slots [groupSize]effect.Effect
	g.unpack(&slots)
	return slots[number%groupSize]
}

// unpack fills the slots of the open events, and perhaps others.
func (g *group) unpack(slots *[groupSize]effect.Effect) {
	_ = effect.Each(string(g.packed), func(e *effect.Effect) error { // It was encoded here.
		slots[e.Number%groupSize] = *e
		return nil
	})
	for _, e := range g.large {
		slots[e.Number%groupSize] = e
	}
}

// Pending returns what a snapshot must hold of the outbox as it is now.
func (o *outbox) Pending() iter.Seq[string] {
	const payloadSize = 64 << 10
	listened, events := o.totals().listened, o.events()
	return func(yield func(string) bool) {
		if !listened {
			return
		}
		var out effect.Encoder
		out.Add(&effect.Effect{Kind: effect.Listen, Deadline: deadline.Never})
		for e := range events {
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

// Inherit takes over the events that a snapshot has, and so has a listener from now on.
func (o *outbox) Inherit(pending []change.Record) {
	o.apply(&effect.Effect{Kind: effect.Listen})
	o.keepAll(pending)
}

// keepAll is keep for each expiry in a batch that is not logged.
func (o *outbox) keepAll(batch []change.Record) {
	for i := range batch {
		if batch[i].Cause == change.Expired {
			o.keep(&batch[i])
		}
	}
}
