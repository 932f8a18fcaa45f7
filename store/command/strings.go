package command

import (
	"errors"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

var stringRows = []row{
	{"SET", -3, writes, oneKey, set, "key value [NX | XX | IFEQ old | IFNE old] [GET] [" + timeOptions + " | KEEPTTL]", "Sets a string and its deadline."},
	{"SETNX", 3, writes, oneKey, setnx, "key value", "Sets a string if the key does not exist."},
	{"SETEX", 4, writes, oneKey, inSeconds.setex, "key seconds value", "Sets a string with a TTL in seconds."},
	{"PSETEX", 4, writes, oneKey, inMillis.setex, "key milliseconds value", "Sets a string with a TTL in milliseconds."},
	{"GET", 2, reads, oneKey, get, "key", "Answers a string."},
	{"GETEX", -2, writes, oneKey, getex, "key [" + timeOptions + " | PERSIST]", "Answers a string, and sets its deadline."},
	{"GETDEL", 2, writes, oneKey, getdel, "key", "Answers a string, and deletes it."},
	{"GETSET", 3, writes, oneKey, getset, "key value", "Sets a string, and answers the old one."},
	{"MGET", -2, reads, allKeys, mget, "key [key ...]", "Answers several strings."},
	{"MSET", -3, writes, keyPairs, mset, "key value [key value ...]", "Sets several strings at once."},
	{"MSETNX", -3, writes, keyPairs, msetnx, "key value [key value ...]", "Sets several strings if none of the keys exists."},
	{"MSETEX", -4, writes, countedPairs, msetex, "numkeys key value [key value ...] [NX | XX] [" + timeOptions + " | KEEPTTL]",
		"Sets several strings and their deadline at once."},
	{"GETRANGE", 4, reads, oneKey, getrange, "key start end", "Answers a part of a string; a negative index counts from its end."},
	{"SETRANGE", 4, writes, oneKey, setrange, "key offset value", "Overwrites a part of a string, and keeps its deadline."},
	{"APPEND", 3, writes, oneKey, appendTo, "key value", "Lengthens a string, and keeps its deadline."},
	{"STRLEN", 2, reads, oneKey, strlen, "key", "Answers the length of a string."},
	{"DELEX", -2, writes, oneKey, delex, "key [IFEQ value | IFNE value]", "Deletes a key if its string is, or is not, the value."},
	{"INCR", 2, writes, oneKey, incr, "key", "Adds 1 to an integer, and keeps its deadline."},
	{"DECR", 2, writes, oneKey, decr, "key", "Takes 1 from an integer, and keeps its deadline."},
	{"INCRBY", 3, writes, oneKey, incrby, "key increment", "Adds to an integer, and keeps its deadline."},
	{"DECRBY", 3, writes, oneKey, decrby, "key decrement", "Takes from an integer, and keeps its deadline."},
	{"INCRBYFLOAT", 3, writes, oneKey, incrbyfloat, "key increment", "Adds to a number, and keeps its deadline."},
	{"INCREX", -2, writes, oneKey, increx,
		"key [BYINT increment | BYFLOAT increment] [LBOUND min] [UBOUND max] [SATURATE] [" + timeOptions + " | PERSIST] [ENX]",
		"Adds within bounds and sets a deadline; answers the new value and what was added."},
}

func get(db database, args []string) (Reply, error)      { return value(db.Get(args[1])) }
func getdel(db database, args []string) (Reply, error)   { return value(db.GetDel(args[1])) }
func mget(db database, args []string) (Reply, error)     { return items(db.MGet(args[1:]...)) }
func strlen(db database, args []string) (Reply, error)   { return count(db.StrLen(args[1])) }
func appendTo(db database, args []string) (Reply, error) { return count(db.Append(args[1], args[2])) }

func setnx(db database, args []string) (Reply, error) {
	return flag(db.SetNX(args[1], args[2], expiry.Never()))
}

func (f timeForm) setex(db database, args []string) (Reply, error) {
	when, err := f.stringWhen(db, args[2])
	if err != nil {
		return Reply{}, err
	}
	return OK(), db.Set(args[1], args[3], when)
}

func getset(db database, args []string) (Reply, error) {
	old, existed, err := db.GetSet(args[1], args[2], expiry.Never())
	return bulkIf(old, existed), err
}

func getex(db database, args []string) (Reply, error) {
	option := expiryOption{when: expiry.Keep()}
	for rest := args[2:]; len(rest) > 0; {
		var ok bool
		if rest, ok = option.cut(rest, "PERSIST", expiry.Never()); !ok {
			return Reply{}, errSyntax
		}
	}
	when, fault := option.resolve(db)
	if fault == nil {
		return value(db.GetEx(args[1], when))
	}
	// Redis reads the time only once it has found a string.
	if _, err := db.Get(args[1]); err != nil {
		return value("", err)
	}
	return Reply{}, fault
}

func mset(db database, args []string) (Reply, error) {
	if len(args)%2 == 0 {
		return Reply{}, errArity
	}
	return OK(), db.MSet(expiry.Never(), pairsOf(args[1:])...)
}

func msetnx(db database, args []string) (Reply, error) {
	if len(args)%2 == 0 {
		return Reply{}, errArity
	}
	return flag(db.MSetNX(expiry.Never(), pairsOf(args[1:])...))
}

func delex(db database, args []string) (Reply, error) {
	if len(args) == 2 {
		return del(db, args)
	}
	if len(args) != 4 {
		return Reply{}, errArity
	}
	reply, err := deleteIf(db, args[1], args[2], args[3])
	if errors.Is(err, store.ErrWrongType) {
		err = refusal("ERR Key should be of string type if conditions are specified")
	}
	return reply, err
}

func deleteIf(db database, key, comparison, old string) (Reply, error) {
	switch {
	case is(comparison, "IFEQ"):
		return flag(db.DelIfEqual(key, old))
	case is(comparison, "IFNE"):
		return flag(db.DelIfNotEqual(key, old))
	case comparesDigests(comparison):
		return Reply{}, errDigest
	}
	// Redis reads the condition only once it has found a string.
	if _, err := db.Get(key); err != nil {
		return Integer(0), unlessNotFound(err)
	}
	return Reply{}, refusal("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
}
