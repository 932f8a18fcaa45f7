// Package snapshot reads and writes the snapshot format, which
// docs/formats.md specifies. It knows nothing of a store or of the time.
//
// The format has two layers. Blocks (block.go) carry a stream of bytes and
// prove it whole. Records are laid end to end in that stream, without regard
// to where a block ends:
//
//	+-----+-------------------+-----------------+-----------------+
//	| tag | deadline (varint) | uvarint, name   | uvarint, value  |
//	+-----+-------------------+-----------------+-----------------+
//	        if tag&0x80 != 0                      unless a Hash
package snapshot

import (
	"errors"
	"fmt"
	"math"
)

// ErrBad is wrapped by every error that the input's own bytes cause.
var ErrBad = errors.New("bad snapshot")

const (
	maxString        = 512 << 20
	maxFieldDeadline = 1<<46 - 1
	deadlineFlag     = 0x80
)

// Kind is what a record describes. Its values are part of the format.
type Kind uint8

// The kinds of record.
const (
	String Kind = 1 // a key that holds a string
	Hash   Kind = 2 // a key that holds a hash; one or more Field records follow
	Field  Kind = 3 // a field of the latest Hash
	// Expiries is what a directory has promised to its listener, as effects of its log.
	// Such records come before all others, and make the snapshot one of version 2.
	Expiries Kind = 4
)

// Record is a key or a field.
type Record struct {
	Kind Kind
	// Name is the key, or the field's name. Value is empty for a Hash.
	Name, Value string
	// Deadline is in Unix milliseconds, and counts only with HasDeadline.
	Deadline    int64
	HasDeadline bool
}

// grammar holds the rules for a sequence of records, so that the writer
// refuses exactly what the reader would.
type grammar struct{ last Kind }

func (g *grammar) accept(r *Record) error {
	switch r.Kind {
	case String, Hash:
		if err := g.endKey(); err != nil {
			return err
		}
	case Field:
		if g.last != Hash && g.last != Field {
			return errors.New("a field outside a hash")
		}
		if r.HasDeadline && r.Deadline > maxFieldDeadline {
			return fmt.Errorf("a field deadline of %d, past the limit", r.Deadline)
		}
	case Expiries:
		if g.last != 0 && g.last != Expiries {
			return errors.New("expiries after a key")
		}
	default:
		return fmt.Errorf("a record of unknown kind %d", r.Kind)
	}
	g.last = r.Kind
	return nil
}

// endKey checks that the current key may end here.
func (g *grammar) endKey() error {
	if g.last == Hash {
		return errors.New("a hash without fields")
	}
	return nil
}

// checkLength has no limit for Expiries, which may hold a whole hash.
func (g *grammar) checkLength(n uint64) error {
	if n > maxString && (g.last != Expiries || n > math.MaxInt) {
		return fmt.Errorf("a string of %d bytes, past the limit", n)
	}
	return nil
}

// bad returns an error that wraps ErrBad.
func bad(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBad, fmt.Sprintf(format, args...))
}
