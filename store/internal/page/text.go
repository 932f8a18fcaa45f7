package page

import (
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
	length uint32
}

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

// Value returns a string object's value.
func (o *Object) Value() string {
	return view(o.memory()[textHeader+o.keyLen():][:o.asText().length])
}

// Append adds suffix to a string object's value, in amortised linear time.
func (o *Object) Append(suffix string) *Object {
	value := o.Value()
	end := textHeader + o.keyLen() + len(value)
	if end+len(suffix) > int(o.size) {
		o = newString(o.Key(), value, o.deadline, len(suffix)+end/4)
	}
	copy(o.memory()[end:], suffix)
	o.asText().length += uint32(len(suffix))
	return o
}
