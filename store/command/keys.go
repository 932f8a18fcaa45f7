package command

import "math"

var keyRows = []row{
	{"DEL", -2, writes, allKeys, del, "key [key ...]", "Deletes keys, and counts those that existed."},
	{"UNLINK", -2, writes, allKeys, del, "key [key ...]", "Is DEL, whose time does not depend on a key's size either."},
	{"EXISTS", -2, reads, allKeys, exists, "key [key ...]", "Counts the keys that exist."},
	{"TOUCH", -2, reads, allKeys, touch, "key [key ...]", "Is EXISTS, and counts as a use of the keys under eviction."},
	{"TYPE", 2, reads, oneKey, typeOf, "key", "Answers string, hash or none."},
	{"RENAME", 3, writes, twoKeys, rename, "key newkey", "Moves a key, with all its deadlines."},
	{"RENAMENX", 3, writes, twoKeys, renamenx, "key newkey", "Moves a key if the new one does not exist."},
	{"COPY", -3, writes, twoKeys, copyKey, "source destination [DB 0] [REPLACE]", "Copies a key, with all its deadlines."},
	{"KEYS", 2, reads, wholeDB, keys, "pattern", "Answers all the keys that match a glob pattern."},
	{"SCAN", -2, reads, wholeDB, scan, "cursor [MATCH pattern] [COUNT count] [TYPE type]", "Goes through the keys, a few at a time."},
	{"RANDOMKEY", 1, reads, wholeDB, randomkey, "", "Answers a random key."},
	{"DBSIZE", 1, reads, wholeDB, dbsize, "", "Counts the keys."},
	{"FLUSHALL", -1, writes, wholeDB, flush, "[ASYNC | SYNC]", "Deletes every key."},
	{"FLUSHDB", -1, writes, wholeDB, flush, "[ASYNC | SYNC]", "Deletes every key."},
}

func del(db database, args []string) (Reply, error)    { return count(db.Del(args[1:]...)) }
func exists(db database, args []string) (Reply, error) { return count(db.Exists(args[1:]...)) }
func keys(db database, args []string) (Reply, error)   { return texts(db.Keys(args[1])) }
func rename(db database, args []string) (Reply, error) { return OK(), db.Rename(args[1], args[2]) }
func randomkey(db database, _ []string) (Reply, error) { return value(db.RandomKey()) }
func dbsize(db database, _ []string) (Reply, error)    { return count(db.DBSize()) }

func renamenx(db database, args []string) (Reply, error) { return flag(db.RenameNX(args[1], args[2])) }

func typeOf(db database, args []string) (Reply, error) {
	held, err := db.Type(args[1])
	return Status(held.String()), err
}

func copyKey(db database, args []string) (Reply, error) {
	replace := false
	for rest := args[3:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "REPLACE"):
			replace = true
		case is(rest[0], "DB") && len(rest) > 1:
			rest = rest[1:]
			if index, err := parseIntWithin(rest[0], math.MinInt32, math.MaxInt32); err != nil {
				return Reply{}, err
			} else if index != 0 {
				return Reply{}, errOtherDatabase
			}
		default:
			return Reply{}, errSyntax
		}
	}
	if args[1] == args[2] {
		return Reply{}, refusal("ERR source and destination objects are the same")
	}
	if replace {
		err := db.Copy(args[1], args[2])
		return flag(err == nil, unlessNotFound(err))
	}
	copied, err := db.CopyNX(args[1], args[2])
	return flag(copied, unlessNotFound(err))
}

func flush(db database, args []string) (Reply, error) {
	if len(args) > 2 || len(args) == 2 && !is(args[1], "ASYNC") && !is(args[1], "SYNC") {
		return Reply{}, errSyntax
	}
	return OK(), db.FlushAll()
}
