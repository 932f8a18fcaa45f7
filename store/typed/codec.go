package typed

import (
	"encoding/json"
	"errors"
)

// ErrDecode reports a stored value that its codec refuses. The error also wraps
// the codec's own.
var ErrDecode = errors.New("value does not decode")

// Codec turns values into the strings that are stored, which may hold any
// bytes, and back. It must be safe for concurrent use.
//
// A nil Codec is JSON, as package encoding/json has it: unexported fields are
// left out, and a string keeps only what is valid UTF-8.
type Codec[T any] interface {
	Encode(value T) (string, error)
	Decode(stored string) (T, error)
}

func orJSON[T any](codec Codec[T]) Codec[T] {
	if codec == nil {
		return jsonCodec[T]{}
	}
	return codec
}

type jsonCodec[T any] struct{}

func (jsonCodec[T]) Encode(value T) (string, error) {
	// By pointer, or a MarshalJSON on *T would be skipped while its UnmarshalJSON is used.
	encoded, err := json.Marshal(&value)
	return string(encoded), err
}

func (jsonCodec[T]) Decode(stored string) (value T, err error) {
	err = json.Unmarshal([]byte(stored), &value)
	return value, err
}
