package typed

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

var (
	// ErrEncode reports a value that was not stored, because its codec refuses it
	// or some of it would be lost. The error also wraps the codec's own.
	ErrEncode = errors.New("value cannot be stored")
	// ErrDecode reports a stored value that its codec refuses. The error also wraps
	// the codec's own.
	ErrDecode = errors.New("value does not decode")
)

// Codec turns values into the strings that are stored, which may hold any
// bytes, and back. It must be safe for concurrent use.
//
// A nil Codec is package encoding/json, except that it refuses a value that would
// not come back as it was, and names the field. That is a value with data in an
// unexported field, a string that is not UTF-8, or an interface that holds what
// JSON would bring back as another type, such as an int. Tag a field `json:"-"`
// to leave it out on purpose. A type that has methods both to marshal and to
// unmarshal itself is trusted to keep what matters.
type Codec[T any] interface {
	Encode(value T) (string, error)
	Decode(stored string) (T, error)
}

func orJSON[T any](codec Codec[T]) Codec[T] {
	if codec == nil {
		return jsonCodec[T]{risky: isRisky(reflect.TypeFor[T]())}
	}
	return codec
}

// jsonCodec checks a value by decoding it again, if its type or its text may not survive.
type jsonCodec[T any] struct{ risky bool }

func (c jsonCodec[T]) Encode(value T) (string, error) {
	stored, err := c.encodeUnchecked(value)
	// Marshal writes this escape for bytes that are not UTF-8, so strings need no check of their own.
	if err != nil || !c.risky && !strings.Contains(stored, `\ufffd`) {
		return stored, err
	}
	back, err := c.Decode(stored)
	if err != nil {
		return "", err
	}
	if lost := compare(reflect.ValueOf(&value).Elem(), reflect.ValueOf(&back).Elem()); lost != nil {
		return "", lost
	}
	return stored, nil
}

func (jsonCodec[T]) encodeUnchecked(value T) (string, error) {
	// By pointer, or a MarshalJSON on *T would be skipped while its UnmarshalJSON is used.
	encoded, err := json.Marshal(&value)
	return string(encoded), err
}

func (jsonCodec[T]) Decode(stored string) (value T, err error) {
	err = json.Unmarshal([]byte(stored), &value)
	return value, err
}
