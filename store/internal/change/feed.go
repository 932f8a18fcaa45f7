package change

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Causes returns the causes of the events that r gives.
func (r *Record) Causes() Cause {
	if r.Cause == Written && r.Old.Exists {
		return Written | Replaced
	}
	return r.Cause
}

// Feed hands batches to observers. The zero Feed has none.
type Feed struct {
	wanted atomic.Uint32 // the causes of the records that some observer needs

	// The list is replaced and never changed, so that Publish takes no lock.
	replacing sync.Mutex
	listeners atomic.Pointer[[]*listener]
}

type listener struct {
	causes  Cause
	observe Observer
}

// Wanted returns the causes for which records must be built.
func (f *Feed) Wanted() Cause { return Cause(f.wanted.Load()) }

// Observe hands observe each later batch that has one of the causes. The batch
// has all its records of those causes, and may have others. A commit that is
// under way may still call observe after stop has returned.
func (f *Feed) Observe(causes Cause, observe Observer) (stop func()) {
	added := &listener{causes, observe}
	f.replace(func(list []*listener) []*listener { return append(list, added) })
	return func() {
		f.replace(func(list []*listener) []*listener {
			return slices.DeleteFunc(list, func(l *listener) bool { return l == added })
		})
	}
}

func (f *Feed) replace(edit func([]*listener) []*listener) {
	f.replacing.Lock()
	defer f.replacing.Unlock()
	list := edit(slices.Clone(f.list()))
	var wanted Cause
	for _, l := range list {
		wanted |= l.causes
	}
	if wanted&Replaced != 0 {
		wanted |= Written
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

// Publish hands out a batch whose records have the given causes.
func (f *Feed) Publish(batch []Record, causes Cause) {
	for _, l := range f.list() {
		if l.causes&causes != 0 {
			l.observe(batch)
		}
	}
}
