package page

import (
	"sync/atomic"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// text is the header of a string object:
//
//	+--------+--------+-----+-------+----------------+
//	| Object | length | key | value | room to append |
//	+--------+--------+-----+-------+----------------+
type text struct {
	Object
	length uint32 // of the value, with textPinned
}

// textPinned says that a string may point at the value, so that it must stay. Readers set
// it, and so the word is read atomically.
const textPinned = 1 << 31

// textHeader leaves out the struct's padding, which the key fills.
const textHeader = int(unsafe.Offsetof(text{}.length) + unsafe.Sizeof(text{}.length))

// NewString returns a string object that holds copies of key and value.
func NewString(key, value string, until deadline.Time) *Object {
	return newString(key, value, until, 0)
}

func newString(key, value string, until deadline.Time, spare int) *Object {
	o := newObject(kindString, len(key), textHeader+len(key)+len(value)+spare, until)
	o.asText().length = uint32(len(value))
	body := o.memory()[textHeader:]
	copy(body[copy(body, key):], value)
	return o
}

// Value pins a string object's value, and returns it.
func (o *Object) Value() string {
	length := atomic.LoadUint32(&o.asText().length)
	if length&textPinned == 0 {
		atomic.OrUint32(&o.asText().length, textPinned)
	}
	return o.bytesAt(textHeader+o.keyLen(), int(length&^textPinned))
}

// PeekValue is Value without the pin, so the string is good only until o changes.
func (o *Object) PeekValue() string {
	return o.bytesAt(textHeader+o.keyLen(), int(atomic.LoadUint32(&o.asText().length)&^textPinned))
}

// Append adds suffix to a string object's value, in amortised linear time.
func (o *Object) Append(suffix string) *Object {
	value := o.PeekValue()
	end := textHeader + o.keyLen() + len(value)
	if end+len(suffix) > int(o.size) {
		o = newString(o.Key(), value, o.deadline, len(suffix)+end/4)
	}
	copy(o.memory()[end:], suffix)
	o.asText().length += uint32(len(suffix))
	return o
}
