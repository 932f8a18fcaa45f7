package shard

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/goroutine"
)

// seats lets glances share a lock without writing to it, so that its cache line need not
// pass between the cores of those who only read.
//
// A lock that is much read is opened: it counts one more reader, who stands for all that
// are seated. A glance then only names the lock in a seat of its own. A writer closes the
// lock again, and waits for nobody to do so: it counts each seated reader in the lock,
// and then takes back the one who stood for them.
//
// So whoever reads is always counted in the lock, by proxy or in person, and a writer
// who has closed the seats waits for that count alone.
type seats struct {
	open atomic.Uint64 // a Set
	_    [56]byte
	all  [1 << seatBits]seat
}

// seat fills a cache line. A goroutine that finds its own taken uses the lock.
type seat struct {
	// The low seven bits are the index of the shard being read, plus one, or zero. Then
	// comes countedBit. The rest counts hits, so that leaving and counting are one step.
	state atomic.Uint64
	_     [56]byte
}

const (
	countedBit = 1 << 7 // a closer has counted the reader in the lock
	oneHit     = 1 << 8

	seatBits = 6
	// hitsToOpen makes the cost of a closing small beside that of the reads before it.
	hitsToOpen = 1024
)

// sit shares the lock of s by way of a seat. It returns nil if the seat is taken or the
// lock is closed.
func (t *seats) sit(s *Shard) *seat {
	mine := &t.all[goroutine.Hint(seatBits)]
	if free := mine.state.Load() &^ (oneHit - 1); !mine.state.CompareAndSwap(free, free+reading(s.index)) {
		return nil
	}
	if !t.isOpen(s.index) { // its closer may have passed this seat already
		mine.leave(s, 0)
		return nil
	}
	return mine
}

func (t *seats) isOpen(index int) bool { return t.open.Load()>>(index&(MaxShards-1))&1 != 0 }

func reading(index int) uint64 { return uint64(index) + 1 }

// leave frees the seat, and counts no hit or one.
func (t *seat) leave(s *Shard, hits uint64) {
	if t.state.Add(hits*oneHit-reading(s.index))&countedBit != 0 {
		t.state.And(^uint64(countedBit))
		s.mu.unlockShared()
	}
}

// openSeats needs the lock held as Shared, and not by way of a seat.
func (l *lock) openSeats() {
	l.state.Add(1)
	if bit := uint64(1) << l.index; l.seats.open.Or(bit)&bit != 0 { // another has opened them
		l.unlockShared()
	}
	if l.state.Load() >= writerBit { // a writer may have found them closed, and be waiting
		l.closeSeats()
	}
}

// closeSeats must follow a writer's setting of writerBit or claimBit.
func (l *lock) closeSeats() {
	if bit := uint64(1) << l.index; !l.seats.isOpen(l.index) || l.seats.open.And(^bit)&bit == 0 {
		return
	}
	for i := range l.seats.all {
		seat := &l.seats.all[i].state
		if taken := seat.Load(); taken%oneHit == reading(l.index) {
			l.state.Add(1) // first, since the reader may take it back at once
			if !seat.CompareAndSwap(taken, taken|countedBit) {
				// It has left, or another closer has counted it. Whoever has sat down
				// since will ask again whether the lock is open.
				l.unlockShared()
			}
		}
	}
	l.unlockShared()
}

// Hits adds up the reads that found their entry. It needs no lock.
func (e *Env) Hits() (hits int64) {
	for s := range e.Each(All) {
		hits += s.hits.Load()
	}
	for i := range e.seats.all {
		hits += int64(e.seats.all[i].state.Load() / oneHit)
	}
	return hits
}
