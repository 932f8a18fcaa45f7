package page

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/deadline"
)

// The commonest writes give an entry a value like its old one, or a later deadline. These methods
// do that in place, where it changes nothing that the table or its index knows of the object.
// Otherwise they report false and leave the write to the general way, by [Table.Edit].

// TryOverwrite gives the string at an index a new value, if the old one is not pinned and its
// allocation suits the new.
func (t *Table) TryOverwrite(at int, value string) bool {
	o := t.entries[at].object
	if o.kind() != kindString || atomic.LoadUint32(&o.asString().length)&stringPinned != 0 || t.freezes != nil && t.shares(at) {
		return false
	}
	room := o.memory()[keyOffset+o.keyLen():]
	if spare := len(room) - len(value); spare < 0 || spare >= 16+len(room)/8 {
		return false
	}
	o.asString().length = uint32(copy(room, value))
	return true
}

// TryExtendField gives a field of the small hash at an index a deadline that is not before the
// hash's lower bound.
func (t *Table) TryExtendField(at int, field Location, until deadline.Time) bool {
	p := t.ownPage(at, until)
	if p == nil {
		return false
	}
	p.header(p.slots()[field.index]).setDeadline(until)
	return true
}

// TryOverwriteField is TryExtendField that also gives the field a value, which must be as long as
// the old one. That must not be pinned.
func (t *Table) TryOverwriteField(at int, field Location, value string, until deadline.Time) bool {
	p := t.ownPage(at, until)
	if p == nil {
		return false
	}
	s := p.slots()[field.index]
	h := p.header(s)
	if s&pinned != 0 || int(h[valueLengthAt]) != len(value) {
		return false
	}
	h.setDeadline(until)
	valueAt := p.nameAt(s) + int(h[nameLengthAt])
	copy(p.memory()[valueAt:], value)
	return true
}

// ownPage returns the small hash at an index, unless its minDeadline is after until, or it may be frozen.
func (t *Table) ownPage(at int, until deadline.Time) *page {
	if o := t.entries[at].object; o.kind() == kindSmall && until >= o.asPage().minDeadline && t.freezes == nil {
		return o.asPage()
	}
	return nil
}
