package durable

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
)

// expiries sees to it that OnExpired hears of each expiry.
//
// The frame that removes an entry also records a debt, under a new number. The
// event travels to the handler as any other does. After the handler has returned,
// a frame says that the number was told. That frame follows whatever the handler
// wrote, so a crash keeps either the writes or the debt. Open queues an event for
// each debt that is left.
type expiries struct {
	journal *journal
	handler func(*store.Store, store.Event) // or nil: then debts are kept, but none is made

	unsubscribe func()
	telling     context.Context // ends when Close has waited enough
	giveUp      context.CancelFunc

	mu     sync.Mutex       // taken under the log's lock on appending
	owed   map[entry][]debt // oldest first, which is the order of an entry's events
	total  int64
	latest uint64 // number

	bytes atomic.Int64 // about how much log it takes to carry the debts over
}

// entry names a key or a field.
type entry struct {
	key, field string
	isField    bool
}

type debt struct {
	effect.Effect
	position uint64 // within the frame that made it
}

// size is about that of a frame that holds the debt alone.
func (d *debt) size() int64 {
	const framing = 32
	bytes := framing + int64(len(d.Key)) + int64(len(d.Field)) + int64(len(d.Value))
	if d.Hash != nil {
		bytes += int64(d.Hash.Bytes())
	}
	return bytes
}

// closeGrace is how long Close goes on telling expiries.
const closeGrace = 2 * time.Second

func (x *expiries) init(j *journal, handler func(*store.Store, store.Event), found *debts) {
	x.journal, x.handler, x.owed, x.latest = j, handler, map[entry][]debt{}, found.latest
	for _, number := range slices.Sorted(maps.Keys(found.owed)) {
		x.add(debt{Effect: found.owed[number]})
	}
}

func (x *expiries) add(d debt) {
	name := entry{d.Key, d.Field, d.IsField}
	x.owed[name] = append(x.owed[name], d)
	x.total++
	x.bytes.Add(d.size())
}

func (x *expiries) start() {
	if x.handler == nil {
		return
	}
	x.telling, x.giveUp = context.WithCancel(context.Background())
	x.unsubscribe = x.journal.store.Subscribe(store.Expired, x.tell)
}

// untold returns the expiries that the last owner left untold.
func (x *expiries) untold() []change.Record {
	var records []change.Record
	for _, e := range x.list() {
		records = append(records, e.Expiry())
	}
	return records
}

func (x *expiries) stop() {
	if x.handler != nil {
		defer x.giveUp()
		defer time.AfterFunc(closeGrace, x.giveUp).Stop()
		x.unsubscribe()
	}
}

// owe records the debt of an expiry in the frame that is being appended.
func (x *expiries) owe(r *change.Record, frame *effect.Encoder) {
	if x.handler == nil {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.latest++
	d := debt{effect.Owed(r, x.latest), x.journal.log.End() + 1}
	frame.Add(&d.Effect)
	x.add(d)
}

// tell is the subscriber.
func (x *expiries) tell(e store.Event) {
	name := entry{e.Key, e.Field, e.IsField}
	x.mu.Lock()
	position := x.owed[name][0].position
	x.mu.Unlock()
	told := true // if the handler panics, or it would do so at every Open
	defer func() {
		if told {
			x.settle(name)
		}
	}()
	told = x.deliver(e, position)
}

// deliver calls the handler until one call has had a working store from start to
// end, since the handler cannot say whether its writes failed. Once it has
// reported false it always does, so no later event settles this one's debt.
func (x *expiries) deliver(e store.Event, position uint64) bool {
	j := x.journal
	for {
		if j.awaitRecovery(x.telling); x.telling.Err() != nil || j.core.Closed() {
			return false
		}
		restarts := j.log.Restarts()
		// What has been told as expired must not come back.
		if j.log.Failure() != nil || j.secure(position) != nil {
			continue
		}
		x.handler(j.store, e)
		if j.log.Failure() == nil && j.log.Restarts() == restarts && !j.core.Closed() {
			return true
		}
	}
}

// settle ends an entry's oldest debt. It is forgotten before it is logged, so that
// carryOver never keeps a debt whose end lies before the cut.
func (x *expiries) settle(name entry) {
	x.mu.Lock()
	debts := x.owed[name]
	if x.owed[name] = debts[1:]; len(debts) == 1 {
		delete(x.owed, name)
	}
	x.total--
	x.bytes.Add(-debts[0].size())
	x.mu.Unlock()
	x.log(&effect.Effect{Kind: effect.Told, Deadline: deadline.Never, Number: debts[0].Number})
}

// carryOver logs every debt again, as the log before a cut is about to go.
func (x *expiries) carryOver() {
	for _, e := range x.list() {
		x.log(&e)
	}
}

func (x *expiries) log(e *effect.Effect) {
	x.journal.log.Append(func(payload []byte) []byte {
		out := effect.Encoder{Bytes: payload}
		out.Add(e)
		return out.Bytes
	})
	x.journal.unawaited.send()
}

// list returns the debts, oldest first.
func (x *expiries) list() []effect.Effect {
	x.mu.Lock()
	all := make([]effect.Effect, 0, x.total)
	for _, debts := range x.owed {
		for _, d := range debts {
			all = append(all, d.Effect)
		}
	}
	x.mu.Unlock()
	slices.SortFunc(all, func(a, b effect.Effect) int { return cmp.Compare(a.Number, b.Number) })
	return all
}

func (x *expiries) count() int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.total
}

// debts is what a replay has read of expiries.
type debts struct {
	owed   map[uint64]effect.Effect
	told   map[uint64]bool // A debt can be carried over just after it was told.
	latest uint64
}

func (d *debts) note(e *effect.Effect) {
	if d.owed == nil {
		d.owed, d.told = map[uint64]effect.Effect{}, map[uint64]bool{}
	}
	d.latest = max(d.latest, e.Number)
	if e.Kind == effect.Told {
		d.told[e.Number] = true
		delete(d.owed, e.Number)
	} else if !d.told[e.Number] {
		d.owed[e.Number] = *e
	}
}
