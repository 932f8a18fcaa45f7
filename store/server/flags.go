package server

import (
	"errors"
	"strings"

	"github.com/wilt/wilt/store/internal/change"
)

// flags is a value of notify-keyspace-events.
type flags uint32

// flagLetters names the bits of flags, in the order that Redis lists them.
const flagLetters = "g$lshzxetdanocKESTIV"

const (
	// The classes of event. The blanks are of data types that wilt lacks.
	generic flags = 1 << iota
	ofStrings
	_
	_
	ofHashes
	_
	keyExpiry
	eviction
	_
	_
	_
	newKeys
	overwrites
	typeChanges
	// The families of channel.
	keyspace
	keyevent
	subkeyspace
	subkeyevent
	subkeyspaceItem
	subkeyspaceEvent

	classes = keyspace - 1
	classA  = newKeys - 1
)

var errFlag = errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.") //nolint:staticcheck,revive // Redis's text

var errKeyMiss = errors.New("the class 'm' is not supported: wilt publishes changes, and not the misses of reads")

func parseFlags(letters string) (f flags, err error) {
	for _, letter := range letters {
		switch bit := strings.IndexRune(flagLetters, letter); {
		case bit >= 0:
			f |= 1 << bit
		case letter == 'A':
			f |= classA
		case letter == 'm':
			return 0, errKeyMiss
		default:
			return 0, errFlag
		}
	}
	return f, nil
}

func (f flags) has(some flags) bool { return f&some != 0 }

func (f flags) String() string {
	var letters []byte
	if f&classA == classA {
		letters, f = []byte("A"), f&^classes // Redis leaves out n, o and c then too
	}
	for bit, letter := range []byte(flagLetters) {
		if f.has(1 << bit) {
			letters = append(letters, letter)
		}
	}
	return string(letters)
}

// causes returns those of the records that can give an event under f.
func (f flags) causes() (causes change.Cause) {
	if !f.has(^classes) {
		return 0
	}
	if f.has(generic | ofHashes) {
		causes |= change.Written | change.Rescheduled | change.Deleted | change.Expired
	}
	if f.has(ofStrings | newKeys | overwrites | typeChanges) {
		causes |= change.Written
	}
	if f.has(keyExpiry) {
		causes |= change.Expired
	}
	if f.has(eviction) {
		causes |= change.Evicted
	}
	return causes
}
