package expiry

import "fmt"

// Result is the outcome of setting or removing a deadline.
type Result uint8

// The outcomes. Only Updated and Deleted change anything.
const (
	NoKey      Result = iota // the key does not exist
	NoField                  // the hash exists, the field does not
	NoDeadline               // there was no deadline to remove
	NotMet                   // the condition did not hold
	Updated                  // the deadline was set or removed
	Deleted                  // the new deadline was already due, so the entry is gone
)

// String returns the name of the constant.
func (r Result) String() string {
	if r > Deleted {
		return fmt.Sprintf("Result(%d)", uint8(r))
	}
	return [...]string{"NoKey", "NoField", "NoDeadline", "NotMet", "Updated", "Deleted"}[r]
}
