package expiry

import (
	"fmt"
	"strings"
)

// Cond says whether a deadline is to be changed. Conditions combine with |:
// XX goes with GT or with LT, and any other pair makes the call fail with
// [ErrInvalid]. No deadline counts as later than every deadline.
type Cond uint8

// Always changes the deadline whatever it is.
const Always Cond = 0

// The conditions of EXPIRE and HEXPIRE.
const (
	NX Cond = 1 << iota // only if there is no deadline
	XX                  // only if there is a deadline
	GT                  // only if the new deadline is later
	LT                  // only if the new deadline is earlier
)

// Err returns an [ErrInvalid] if every call refuses c, and nil otherwise.
func (c Cond) Err() error {
	if c == Always { // which so is inlined
		return nil
	}
	return c.check()
}

func (c Cond) check() error {
	switch c {
	case NX, XX, GT, LT, XX | GT, XX | LT:
		return nil
	}
	return fmt.Errorf("%w: condition %v", ErrInvalid, c)
}

// String returns c as it is written in Go, as in "XX|GT".
func (c Cond) String() string {
	if c == Always {
		return "Always"
	}
	if c > NX|XX|GT|LT {
		return fmt.Sprintf("Cond(%d)", uint8(c))
	}
	var names []string
	for bit, name := range []string{"NX", "XX", "GT", "LT"} {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}
