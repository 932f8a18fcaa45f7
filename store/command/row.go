package command

import (
	"time"

	"github.com/wilt/wilt/store"
)

// database is a store or one of its transactions.
type database interface {
	store.Commands
	ScanPage(cursor uint64, pattern string, count int, only store.Type) ([]string, uint64, error)
	HScanPage(key string, cursor uint64, pattern string, count int) ([]store.Pair, uint64, error)
	Now() time.Time
}

// handler runs a data command whose arity has been checked. The reply counts
// only if the error is nil.
type handler func(db database, args []string) (Reply, error)

// atomically makes several calls on one key a single step. Inside EXEC they
// already are, and nothing is undone, so fn must fail before it writes.
func atomically(db database, key string, fn func(db database) (Reply, error)) (Reply, error) {
	return atomicallyOn(db, []string{key}, fn)
}

func atomicallyOn(db database, keys []string, fn func(db database) (Reply, error)) (reply Reply, err error) {
	s, ok := db.(*store.Store)
	if !ok {
		return fn(db)
	}
	err = s.Update(keys, func(tx *store.Tx) error {
		reply, err = fn(tx)
		return err
	})
	return reply, err
}

// row is one data command.
type row struct {
	name    string
	arity   int
	access  access
	keys    keyLayout
	run     handler
	syntax  string
	summary string
}

type access bool

const (
	reads  access = false
	writes access = true
)

// keyLayout says which arguments are keys.
type keyLayout uint8

const (
	noKeys keyLayout = iota
	wholeDB
	oneKey
	twoKeys
	allKeys
	keyPairs
	countedPairs // a count, and then that many keys with values
	secondKey    // after a subcommand
)

// appendKeys appends the keys among args, if a [Spec] cannot say where they are.
func (l keyLayout) appendKeys(keys, args []string) []string {
	if l == secondKey && len(args) > 2 {
		return append(keys, args[2])
	}
	if l == countedPairs {
		pairs, _, _ := cutPairs(args[1:]) // a command with a bad count touches no key
		for i := 0; i < len(pairs); i += 2 {
			keys = append(keys, pairs[i])
		}
	}
	return keys
}

func (r row) spec(group string) Spec {
	s := Spec{Name: r.name, Syntax: r.syntax, Summary: r.summary, Group: group, Arity: r.arity, Write: r.access == writes}
	switch r.keys {
	case oneKey:
		s.FirstKey, s.LastKey, s.KeyStep = 1, 1, 1
	case twoKeys:
		s.FirstKey, s.LastKey, s.KeyStep = 1, 2, 1
	case allKeys:
		s.FirstKey, s.LastKey, s.KeyStep = 1, -1, 1
	case keyPairs:
		s.FirstKey, s.LastKey, s.KeyStep = 1, -1, 2
	}
	return s
}

var dataGroups = []struct {
	name string
	rows []row
}{
	{"string", stringRows},
	{"hash", hashRows},
	{"hash", fieldTTLRows},
	{"generic", keyRows},
	{"generic", keyTTLRows},
	{"server", memoryRows},
	{"connection", connectionRows},
}
