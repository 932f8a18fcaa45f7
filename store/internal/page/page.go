package page

import (
	"sync/atomic"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// MaxOrdered is the most fields of a hash that keeps them in the order of their creation.
const MaxOrdered = maxFields

// maxFields is where a page splits. Only fields whose positions collide can
// push one past it.
const maxFields = 24

// A lookup reads a page's header, then its slots, then a record. Asking for the
// cache lines of a typical page up front makes one wait of those three.
const (
	smallLines  = 8
	leafLines   = 12
	bigLines    = 3 // of its header, which a lookup reads before the page
	stringLines = 2
)

// page is the header of a page. Slots grow from the front in insertion order,
// and records from the back:
//
//	+--------+-----+-------------+------+---------------------------+
//	| header | key | slot slot > | room | < record  garbage  record |
//	+--------+-----+-------------+------+---------------------------+
//
// The pages of a big hash have an empty key.
type page struct {
	hashHeader
	used    uint32 // bytes at the back, garbage included
	garbage uint32 // bytes of records that no slot points at
	owner   uint32 // the last generation of its big hash to change this page
	count   uint16
	depth   uint8 // how many leading bits its fields' positions share
}

const pageHeader = int(unsafe.Sizeof(page{}))

// slot leads to a record:
//
//	+-----------------------------------+--------+------+------------+
//	| distance from the end of the page | pinned | Usage | name's tag |
//	|                20                 |   1    |  3   |     8      |
//	+-----------------------------------+--------+------+------------+
//
// Readers pin values and change usages, and whoever reads a [Frozen] or a change record
// holds no lock. So a slot is read with load, unless its page is new or is being edited.
type slot uint32

const slotSize = int(unsafe.Sizeof(slot(0)))

// hole is a slot that keeps a field's place while its record is replaced.
const hole slot = 0

const (
	// pinned says that a string or another leaf may point at the record's value, so that it must stay.
	pinned        slot = 1 << 11
	distanceShift      = 12
)

func (s *slot) load() slot { return slot(atomic.LoadUint32((*uint32)(s))) }

// pin is load for one who hands out the value. Only the first time is a write.
func (s *slot) pin() slot {
	was := s.load()
	if was&pinned == 0 {
		atomic.OrUint32((*uint32)(s), uint32(pinned))
	}
	return was
}

// movedTo returns the slot of a copy of the record, at which no string points yet. If its
// value is long, [leaf.reattach] must pin it again.
func (s slot) movedTo(distance int) slot { return slot(distance)<<distanceShift | s&(pinned-1) }

func (s slot) distance() int { return int(s >> distanceShift) }
func (s slot) tag() uint8    { return uint8(s) }

// slotsAt returns where the slots of a page with this key length begin.
func slotsAt(keyLen int) int { return (pageHeader + keyLen + slotSize - 1) &^ (slotSize - 1) }

// newPage returns an empty page with room for that many bytes of slots and
// records.
func newPage(key string, until deadline.Time, room int) *page {
	// One spare slot keeps the slots' address inside the allocation.
	p := newObject(kindSmall, len(key), slotsAt(len(key))+max(room, slotSize), until).asPage()
	p.minDeadline = deadline.Never
	copy(p.memory()[pageHeader:], key)
	return p
}

// emptyLike returns an empty page that can take p's place.
func (p *page) emptyLike(key string, room int) *page {
	next := newPage(key, p.deadline, room)
	next.depth, next.owner = p.depth, p.owner
	return next
}

func (p *page) slots() []slot {
	return (*[1 << 16]slot)(unsafe.Add(unsafe.Pointer(p), slotsAt(p.keyLen())))[:p.count:p.count]
}

// loadSlots yields each slot with its index.
func (p *page) loadSlots(yield func(int, slot) bool) {
	slots := p.slots()
	for i := range slots {
		if !yield(i, slots[i].load()) {
			return
		}
	}
}

func (p *page) addSlot(s slot) {
	p.count++
	p.slots()[p.count-1] = s
}

// header is record for one who needs only the deadline and the lengths.
func (p *page) header(s slot) record {
	return (*[recordHeader]byte)(unsafe.Add(unsafe.Pointer(p), int(p.size)-s.distance()))[:]
}

func (p *page) nameAt(s slot) int { return int(p.size) - s.distance() + recordHeader }

func (p *page) record(s slot) record { return p.memory()[int(p.size)-s.distance():] }

// allocRecord takes size bytes of room for a new record, with the usage and the tag of like.
func (p *page) allocRecord(size int, like slot) (slot, record) {
	p.used += uint32(size)
	s := like.movedTo(int(p.used))
	return s, p.record(s)[:size]
}

// live returns the bytes of slots and records that a copy of p needs.
func (p *page) live() int { return int(p.count)*slotSize + int(p.used-p.garbage) }

func (p *page) room() int {
	return int(p.size-p.used) - slotsAt(p.keyLen()) - int(p.count)*slotSize
}
