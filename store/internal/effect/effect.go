// Package effect is what a frame of the log holds: the effects of one batch of
// changes, with absolute deadlines. Applying them takes no clock, so it gives the
// same result whenever it is done. docs/formats.md specifies the bytes.
//
//	| tag | deadline (varint) | key | field | value | number (uvarint) | fields |
//
// The tag says which of the parts are there. A text is a uvarint length and then
// its bytes.
package effect

import (
	"encoding/binary"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Kind is what an effect does. Its values are part of the format.
type Kind uint8

// The kinds. Those before Flush have a key.
const (
	Put         Kind = 1 + iota // a string or a field gets Value and Deadline
	Append                      // Value is added to a string
	Reschedule                  // a key or a field gets Deadline
	Delete                      // a key or a field goes, and a hash with its last field
	Copy                        // the key gets all that the key named by Value has
	Rename                      // as Copy, and that key goes
	Pending                     // a string or field has expired, and its event waits under Number
	PendingHash                 // so has a whole hash, which is Hash
	Flush                       // every key goes
	Ack                         // the event Number has been handled
	Listen                      // expiries are kept as pending from here on
	Forget                      // they no longer are, and those that were are dropped
)

// OfExpiries reports whether the effect is on a listener's pending events, and not on the keys.
func (k Kind) OfExpiries() bool { return k >= Pending && k != Flush }

func (k Kind) hasKey() bool { return k < Flush }
func (k Kind) hasValue() bool {
	return k == Put || k == Append || k == Copy || k == Rename || k == Pending
}
func (k Kind) hasNumber() bool { return k == Pending || k == PendingHash || k == Ack }

// The bits of a tag.
const (
	kindMask     = 0x0f
	keyGoneFlag  = 0x10
	fieldFlag    = 0x20
	sameKeyFlag  = 0x40 // the key is that of the effect before, and is left out
	deadlineFlag = 0x80
)

// Effect is one step of a frame.
type Effect struct {
	Kind              Kind
	IsField, KeyGone  bool
	Key, Field, Value string
	Deadline          deadline.Time // Never if there is none
	Number            uint64
	Hash              *page.Object
}

// Encoder appends effects to the payload of one frame.
type Encoder struct {
	Bytes   []byte
	lastKey string
}

// Add appends e.
func (enc *Encoder) Add(e *Effect) {
	b, at := enc.Bytes, len(enc.Bytes)
	b = append(b, byte(e.Kind))
	if e.Deadline != deadline.Never {
		b[at] |= deadlineFlag
		b = binary.AppendVarint(b, e.Deadline.UnixMilli())
	}
	if e.KeyGone {
		b[at] |= keyGoneFlag
	}
	if e.Kind.hasKey() {
		if e.Key == enc.lastKey && e.Key != "" {
			b[at] |= sameKeyFlag
		} else {
			b, enc.lastKey = appendText(b, e.Key), e.Key
		}
	}
	if e.IsField {
		b[at] |= fieldFlag
		b = appendText(b, e.Field)
	}
	if e.Kind.hasValue() {
		b = appendText(b, e.Value)
	}
	if e.Kind.hasNumber() {
		b = binary.AppendUvarint(b, e.Number)
	}
	if e.Kind == PendingHash {
		b = binary.AppendUvarint(b, uint64(e.Hash.Len()))
		for f := range e.Hash.Fields() {
			b = appendText(appendText(b, f.Name), f.Value)
		}
	}
	enc.Bytes = b
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}
