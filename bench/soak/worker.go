package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// slotsPerStore is how many values the workers of a store follow between them.
const slotsPerStore = 4096

// worker is the only writer of its entries, so it knows what each must hold.
// Its hashes are shared with the other workers.
type worker struct {
	*soak
	commands store.Commands
	id       int
	named    int
	slots    []*value // nil where the last value is known to be gone
}

func newWorker(s *soak, id int) *worker {
	return &worker{soak: s, commands: s.wrap(s.store), id: id, slots: make([]*value, 1+slotsPerStore/s.workers)}
}

func nowMilli() int64 { return time.Now().UnixMilli() }

func (w *worker) step() error {
	w.calls.Add(1)
	slot := &w.slots[rand.IntN(len(w.slots))]
	switch dice := rand.IntN(100); {
	case dice < 3:
		return w.writeTwins(0)
	case dice < 6:
		return w.readTwins()
	case dice < 8:
		return w.getTwins()
	case dice < 30 || *slot == nil:
		return w.write(slot)
	case dice < 35:
		return w.remove(slot)
	case dice < 50:
		return w.expire(slot)
	default:
		return w.read(slot)
	}
}

// newName returns a string key, or a field of a small hash or of the wide one.
// Names are not used again, so that whatever is kept for a name shows as growth.
func (w *worker) newName() (key, field string) {
	w.named++
	name := fmt.Sprintf("%d:%d", w.id, w.named)
	switch rand.IntN(3) {
	case 0:
		return "string:" + name, ""
	case 1:
		return fmt.Sprint("hash:", w.named/32), name
	default:
		return "wide", name
	}
}

func (s *soak) newTTL() int64 { return 1 + rand.Int64N(s.maxTTL.Milliseconds()) }

func (s *soak) newExpiry() expiry.When { return expiry.AfterMilli(s.newTTL()) }

func (w *worker) write(slot **value) (err error) {
	old := *slot
	var key, field string
	if old != nil {
		key, field = old.key, old.field
	} else {
		key, field = w.newName()
	}
	padding := rand.IntN(40)
	if rand.IntN(50) == 0 {
		padding = rand.IntN(2000)
	}
	v, ttl := w.ledger.enter(key, field, padding), w.newTTL()
	v.earliest = nowMilli() + ttl
	if field == "" {
		err = w.commands.Set(key, v.text, expiry.AfterMilli(ttl))
	} else {
		_, err = w.commands.HSet(key, field, v.text, expiry.AfterMilli(ttl))
	}
	v.latest = nowMilli() + ttl
	if err != nil {
		w.ledger.withdraw(v)
		return w.unlessRefused(err)
	}
	if old != nil {
		if v.earliest-ttl < old.latest {
			old.causes |= store.Replaced
		}
		w.ledger.retire(old)
	}
	*slot = v
	return nil
}

// unlessRefused lets ErrFull pass where it is the policy, and ErrBacklog, since the large
// writes can fill any subscriber's queue. The checks go on as if the call had not been made.
func (s *soak) unlessRefused(err error) error {
	switch {
	case s.eviction == store.EvictNone && errors.Is(err, store.ErrFull):
		s.full.Add(1)
	case errors.Is(err, store.ErrBacklog):
		s.backlogged.Add(1)
	default:
		return err
	}
	return nil
}

func (w *worker) read(slot **value) error {
	v := *slot
	return w.observe(slot, func() (found bool, err error) {
		var text string
		if v.field == "" {
			text, err = w.commands.Get(v.key)
		} else {
			text, err = w.commands.HGet(v.key, v.field)
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
			return false, nil
		case err == nil && text != v.text:
			return true, fmt.Errorf("read %q, want %q", text, v.text)
		}
		return true, err
	})
}

func (w *worker) expire(slot **value) error {
	v, ttl := *slot, w.newTTL()
	earliest := nowMilli() + ttl
	err := w.observe(slot, func() (found bool, err error) {
		var result expiry.Result
		if v.field == "" {
			result, err = w.commands.Expire(v.key, expiry.AfterMilli(ttl), expiry.Always)
		} else {
			result, err = w.commands.HExpire(v.key, v.field, expiry.AfterMilli(ttl), expiry.Always)
		}
		return result == expiry.Updated, err
	})
	if err == nil && *slot != nil {
		v.earliest, v.latest = earliest, nowMilli()+ttl
	}
	return w.unlessRefused(err)
}

func (w *worker) remove(slot **value) error {
	v := *slot
	err := w.observe(slot, func() (found bool, err error) {
		var removed int
		if v.field == "" {
			removed, err = w.commands.Del(v.key)
		} else {
			removed, err = w.commands.HDel(v.key, v.field)
		}
		return removed == 1, err
	})
	if err == nil && *slot != nil {
		v.causes = store.Deleted
		w.retire(slot)
	}
	return err
}

// observe judges whether a call was right to find, or miss, a slot's value. It
// empties the slot after a miss.
func (w *worker) observe(slot **value, call func() (found bool, err error)) error {
	v := *slot
	before := nowMilli()
	found, err := call()
	switch {
	case err != nil:
		return fmt.Errorf("%s %s: %w", v.key, v.field, err)
	case found && before >= v.latest:
		return fmt.Errorf("%s %s was found %d ms past its deadline", v.key, v.field, before-v.latest)
	case !found:
		if nowMilli() < v.earliest {
			v.causes &= store.Evicted // nothing else excuses it
		}
		w.retire(slot)
	}
	return nil
}

func (w *worker) retire(slot **value) {
	w.ledger.retire(*slot)
	*slot = nil
}

func (w *worker) retireAll() {
	for i, v := range w.slots {
		if v != nil {
			w.retire(&w.slots[i])
		}
	}
}
