package page

import (
	"hash/maphash"
	"slices"
	"strings"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Config is what all objects of one store have in common.
type Config struct {
	Seed maphash.Seed
	// Blind is the hash bits to ignore. Tests set it to force collisions.
	Blind uint64
	// Tight gives memory back at each deletion, not once a page is half empty.
	Tight bool
}

// Hash is the hash of a key or of a field's name.
type Hash uint64

// Hash hashes a key or a field's name.
func (c *Config) Hash(name string) Hash { return Hash(maphash.String(c.Seed, name) &^ c.Blind) }

// Position returns h's place in scan order.
func (h Hash) Position() uint32 { return uint32(h >> 32) }

func (h Hash) tag() uint8 { return uint8(h) }

// End is the cursor past the last position.
const End = 1 << 32

type kind uint32

const (
	kindString kind = iota
	kindSmall
	kindBig

	kindBits = 2
)

// Object is the header that a string, a page and a big hash all begin with.
type Object struct {
	deadline deadline.Time
	size     uint32 // bytes allocated, header included; unused by a big hash
	meta     uint32 // key length << kindBits | kind
}

// hashHeader is what a page and a big hash both begin with.
type hashHeader struct {
	Object
	minDeadline deadline.Time // of the fields
}

// allocate returns at least size zeroed, pointer-free bytes: all of the size
// class that the allocator would round up to anyway.
func allocate(size int) []byte {
	memory := slices.Grow([]byte(nil), size)
	return memory[:cap(memory)]
}

func newObject(k kind, keyLen, size int, until deadline.Time) *Object {
	memory := allocate(size)
	o := (*Object)(unsafe.Pointer(unsafe.SliceData(memory)))
	*o = Object{until, uint32(len(memory)), uint32(keyLen)<<kindBits | uint32(k)}
	return o
}

// view returns b as a string without copying. Nothing may write to b while the
// string is in use.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (o *Object) kind() kind              { return kind(o.meta & (1<<kindBits - 1)) }
func (o *Object) keyLen() int             { return int(o.meta >> kindBits) }
func (o *Object) memory() []byte          { return unsafe.Slice((*byte)(unsafe.Pointer(o)), o.size) }
func (o *Object) asString() *stringHeader { return (*stringHeader)(unsafe.Pointer(o)) }
func (o *Object) asHash() *hashHeader     { return (*hashHeader)(unsafe.Pointer(o)) }
func (o *Object) asPage() *page           { return (*page)(unsafe.Pointer(o)) }
func (o *Object) asBig() *big             { return (*big)(unsafe.Pointer(o)) }

// IsHash tells a hash from a string.
func (o *Object) IsHash() bool { return o.kind() != kindString }

// Key returns the key that o is stored under.
func (o *Object) Key() string {
	switch o.kind() {
	case kindString:
		return o.bytesAt(keyOffset, o.keyLen())
	case kindSmall:
		return o.bytesAt(pageHeader, o.keyLen())
	default:
		return o.asBig().key
	}
}

// bytesAt returns a part of o's allocation as a string.
func (o *Object) bytesAt(offset, length int) string {
	if length == 0 { // which could point past the end
		return ""
	}
	return unsafe.String((*byte)(unsafe.Add(unsafe.Pointer(o), offset)), length)
}

// maxKept is the largest allocation that a key may point into when it is handed
// out as a name.
const maxKept = 512

// Name is Key for handing out: keeping it keeps no large value.
func (o *Object) Name() string {
	if o.kind() != kindBig && o.size > maxKept {
		return strings.Clone(o.Key())
	}
	return o.Key()
}

// Deadline returns the key's own deadline.
func (o *Object) Deadline() deadline.Time { return o.deadline }

// SetDeadline sets the key's own deadline.
func (o *Object) SetDeadline(until deadline.Time) { o.deadline = until }

// MinFieldDeadline returns a lower bound on the deadlines of o's fields.
func (o *Object) MinFieldDeadline() deadline.Time {
	if !o.IsHash() {
		return deadline.Never
	}
	return o.asHash().minDeadline
}

// MinDeadline returns a lower bound on every deadline in o, the key's included.
func (o *Object) MinDeadline() deadline.Time { return min(o.deadline, o.MinFieldDeadline()) }

// Len returns the number of fields, expired or not. A string has none.
func (o *Object) Len() int {
	switch o.kind() {
	case kindString:
		return 0
	case kindSmall:
		return int(o.asPage().count)
	default:
		return o.asBig().count
	}
}

// Bytes returns the heap that o holds.
func (o *Object) Bytes() int {
	if o.kind() == kindBig {
		return o.asBig().bytes()
	}
	return int(o.size)
}

// Summary is what a shard's totals and its deadline index know of an object.
type Summary struct {
	Bytes, Fields int
	MinDeadline   deadline.Time
	Expiring      bool // the key has a deadline of its own
}

// Summary returns o's summary, which is zero for nil.
func (o *Object) Summary() Summary {
	if o == nil {
		return Summary{}
	}
	expiring := o.deadline != deadline.Never
	switch o.kind() {
	case kindString:
		return Summary{int(o.size), 0, o.deadline, expiring}
	case kindSmall:
		return Summary{int(o.size), int(o.asPage().count), min(o.deadline, o.asPage().minDeadline), expiring}
	default:
		return Summary{o.asBig().bytes(), o.asBig().count, min(o.deadline, o.asBig().minDeadline), expiring}
	}
}

// Clone returns o's contents under the given key. Changing the clone leaves o
// as it is. A big hash shares its pages with the clone, so o itself must not change
// while the clone is in use; [Object.Copy] has no such condition.
func (o *Object) Clone(key string) *Object {
	switch {
	case o.kind() == kindString:
		return NewString(key, o.PeekValue(), o.deadline)
	case o.kind() == kindBig:
		return &o.asBig().clone(key).Object
	case isLong(key):
		return &promote(o.asPage(), key).Object
	default:
		return &leaf{page: o.asPage()}.rebuilt(key, 0).Object
	}
}

// Copy returns o's contents under the given key, sharing no page with o.
func (o *Object) Copy(key string) *Object {
	clone := o.Clone(key)
	if o.kind() == kindBig {
		clone.asBig().ownAll()
	}
	return clone
}
