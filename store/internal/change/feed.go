package change

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Feed hands batches to listeners. The zero Feed has none.
type Feed struct {
	wanted atomic.Uint32 // the causes of the records that some listener needs

	// The list is replaced and never changed, so that Publish takes no lock.
	replacing sync.Mutex
	listeners atomic.Pointer[[]*listener]
}

type listener struct {
	prefix string
	causes Cause
	hear   func(batch []Record) Delay
}

// Delay is what a listener that has fallen behind asks of the write that added to its
// work. The zero Delay is none.
type Delay struct {
	Listener interface {
		Wait(ctx context.Context, weight int64)
	}
	Weight int64
}

// Delays is those of one call, at most one for each listener.
type Delays []Delay

// Add adds d, unless it is none.
func (ds *Delays) Add(d Delay) {
	if d.Listener == nil {
		return
	}
	if i := slices.IndexFunc(*ds, func(other Delay) bool { return other.Listener == d.Listener }); i >= 0 {
		(*ds)[i].Weight += d.Weight
	} else {
		*ds = append(*ds, d)
	}
}

// Wait serves the delays, or returns when ctx ends. The caller holds no lock.
func (ds Delays) Wait(ctx context.Context) {
	for _, d := range ds {
		d.Listener.Wait(ctx, d.Weight)
	}
}

// Wanted returns the causes of the records that some listener needs, of any key.
func (f *Feed) Wanted() Cause { return Cause(f.wanted.Load()) }

// Wants reports whether a listener needs a record of this key and cause.
func (f *Feed) Wants(key string, cause Cause) bool {
	return f.Wanted()&cause != 0 && f.matches(key, cause)
}

func (f *Feed) matches(key string, cause Cause) bool {
	return slices.ContainsFunc(f.list(), func(l *listener) bool { return l.causes&cause != 0 && strings.HasPrefix(key, l.prefix) })
}

// Listen hands hear each later batch that has one of the causes, as it would an [Observer].
// The batch has all its records of those causes whose keys begin with prefix, and may have
// others. A commit that is under way may still call hear after stop has returned.
func (f *Feed) Listen(prefix string, causes Cause, hear func(batch []Record) Delay) (stop func()) {
	if causes&Replaced != 0 { // which no record has
		causes |= Written
	}
	added := &listener{prefix, causes, hear}
	f.replace(func(list []*listener) []*listener { return append(list, added) })
	return func() {
		f.replace(func(list []*listener) []*listener {
			return slices.DeleteFunc(list, func(l *listener) bool { return l == added })
		})
	}
}

// Observe is Listen for all keys, and for a listener that delays nobody.
func (f *Feed) Observe(causes Cause, observe Observer) (stop func()) {
	return f.Listen("", causes, func(batch []Record) Delay {
		observe(batch)
		return Delay{}
	})
}

func (f *Feed) replace(edit func([]*listener) []*listener) {
	f.replacing.Lock()
	defer f.replacing.Unlock()
	list := edit(slices.Clone(f.list()))
	var wanted Cause
	for _, l := range list {
		wanted |= l.causes
	}
	f.listeners.Store(&list)
	f.wanted.Store(uint32(wanted))
}

func (f *Feed) list() []*listener {
	if list := f.listeners.Load(); list != nil {
		return *list
	}
	return nil
}

// Publish hands out a batch whose records have the given causes, and adds to delays.
func (f *Feed) Publish(batch []Record, causes Cause, delays *Delays) {
	for _, l := range f.list() {
		if l.causes&causes != 0 {
			delays.Add(l.hear(batch))
		}
	}
}
