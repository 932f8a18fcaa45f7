package command

import (
	"fmt"
	"strings"
)

// Kind is the type of a [Reply]. The kinds are those of RESP3, and each says
// what it becomes in RESP2.
type Kind uint8

// The kinds of reply.
const (
	KindNull      Kind = iota // no value; RESP2's null bulk string
	KindNullArray             // no value; RESP2's null array
	KindStatus                // Text, on one line
	KindError                 // Text, on one line, starting with a code such as ERR
	KindInteger               // Int
	KindBulk                  // Text, any bytes
	KindDouble                // Text, a decimal number; a bulk string in RESP2
	KindVerbatim              // Text, to be shown as it is; a bulk string in RESP2
	KindArray                 // Items
	KindSet                   // Items; an array in RESP2
	KindPush                  // Items; an array in RESP2
	KindMap                   // Items, names and values in turn; a flat array in RESP2
	KindPairs                 // Items, names and values in turn; an array of pairs in RESP3, flat in RESP2
	KindNoReply               // nothing to send: a host's command has answered by other means
	KindBoolean               // Int, 1 or 0; an integer in RESP2
	KindBigNumber             // Text, on one line; a bulk string in RESP2
)

// Reply is a command's answer, in no protocol. The zero value is a null.
// Replies may share their Items, which must not be changed.
type Reply struct {
	Kind  Kind
	Int   int64
	Text  string
	Items []Reply
}

// OK returns the status OK.
func OK() Reply { return Status("OK") }

// Status returns a status of one line.
func Status(text string) Reply { return Reply{Kind: KindStatus, Text: text} }

// Integer returns an integer.
func Integer(n int64) Reply { return Reply{Kind: KindInteger, Int: n} }

// Bulk returns a string of any bytes.
func Bulk(text string) Reply { return Reply{Kind: KindBulk, Text: text} }

// Array returns an array of items.
func Array(items ...Reply) Reply { return Reply{Kind: KindArray, Items: items} }

// Map returns a map of the given names and values, which alternate.
func Map(items ...Reply) Reply { return Reply{Kind: KindMap, Items: items} }

// Errorf returns an error, whose format starts with a code such as ERR. Line
// breaks become spaces, so an argument can be quoted safely.
func Errorf(format string, args ...any) Reply {
	return Reply{Kind: KindError, Text: oneLine(fmt.Sprintf(format, args...))}
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ").Replace
