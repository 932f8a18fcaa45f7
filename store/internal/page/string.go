package page

import (
	"sync/atomic"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// stringHeader is the header of a string object:
//
//	+--------+--------+-----+-------+----------------+
//	| Object | length | key | value | room to append |
//	+--------+--------+-----+-------+----------------+
type stringHeader struct {
	Object
	length uint32 // of the value, with stringPinned
}

// stringPinned says that a string may point at the value, so that it must stay. Readers set
// it, and so the word is read atomically.
const stringPinned = 1 << 31

// keyOffset leaves out the struct's padding, which the key fills.
const keyOffset = int(unsafe.Offsetof(stringHeader{}.length) + unsafe.Sizeof(stringHeader{}.length))

// NewString returns a string object that holds copies of key and value.
func NewString(key, value string, until deadline.Time) *Object {
	return newString(key, value, until, 0)
}

func newString(key, value string, until deadline.Time, spare int) *Object {
	o := newObject(kindString, len(key), keyOffset+len(key)+len(value)+spare, until)
	o.asString().length = uint32(len(value))
	body := o.memory()[keyOffset:]
	copy(body[copy(body, key):], value)
	return o
}

// Value pins a string object's value, and returns it.
func (o *Object) Value() string {
	length := atomic.LoadUint32(&o.asString().length)
	if length&stringPinned == 0 {
		atomic.OrUint32(&o.asString().length, stringPinned)
	}
	return o.bytesAt(keyOffset+o.keyLen(), int(length&^stringPinned))
}

// PeekValue is Value without the pin, so the string is good only until o changes.
func (o *Object) PeekValue() string {
	return o.bytesAt(keyOffset+o.keyLen(), int(atomic.LoadUint32(&o.asString().length)&^stringPinned))
}

// Append adds suffix to a string object's value, in amortised linear time.
func (o *Object) Append(suffix string) *Object {
	value := o.PeekValue()
	end := keyOffset + o.keyLen() + len(value)
	if end+len(suffix) > int(o.size) {
		o = newString(o.Key(), value, o.deadline, len(suffix)+end/4)
	}
	copy(o.memory()[end:], suffix)
	o.asString().length += uint32(len(suffix))
	return o
}
