package command

import (
	"math"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

var hashRows = []row{
	{"HSET", -4, writes, oneKey, hset, "key field value [field value ...]", "Sets fields, with no deadline, and counts the new ones."},
	{"HMSET", -4, writes, oneKey, hmset, "key field value [field value ...]", "Sets fields, with no deadline."},
	{"HSETNX", 4, writes, oneKey, hsetnx, "key field value", "Sets a field if it does not exist."},
	{"HGET", 3, reads, oneKey, hget, "key field", "Answers a field's value."},
	{"HMGET", -3, reads, oneKey, hmget, "key field [field ...]", "Answers several fields' values."},
	{"HGETALL", 2, reads, oneKey, hgetall, "key", "Answers all fields and their values."},
	{"HKEYS", 2, reads, oneKey, hkeys, "key", "Answers the names of all fields."},
	{"HVALS", 2, reads, oneKey, hvals, "key", "Answers the values of all fields."},
	{"HDEL", -3, writes, oneKey, hdel, "key field [field ...]", "Deletes fields, and counts those that existed."},
	{"HEXISTS", 3, reads, oneKey, hexists, "key field", "Answers whether a field exists."},
	{"HLEN", 2, reads, oneKey, hlen, "key", "Counts the fields."},
	{"HSTRLEN", 3, reads, oneKey, hstrlen, "key field", "Answers the length of a field's value."},
	{"HINCRBY", 4, writes, oneKey, hincrby, "key field increment", "Adds to a field's integer, and keeps its deadline."},
	{"HINCRBYFLOAT", 4, writes, oneKey, hincrbyfloat, "key field increment", "Adds to a field's number, and keeps its deadline."},
	{"HRANDFIELD", -2, reads, oneKey, hrandfield, "key [count [WITHVALUES]]", "Answers random fields; with repeats if count is negative."},
	{"HSCAN", -3, reads, oneKey, hscan, "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", "Goes through the fields, a few at a time."},
}

func hset(db database, args []string) (Reply, error) {
	if len(args)%2 != 0 {
		return Reply{}, errArity
	}
	created, err := db.HMSet(args[1], expiry.Never(), pairsOf(args[2:])...)
	n := 0
	for _, isNew := range created {
		if isNew {
			n++
		}
	}
	return count(n, err)
}

func hmset(db database, args []string) (Reply, error) {
	_, err := hset(db, args)
	return OK(), err
}

func hsetnx(db database, args []string) (Reply, error) {
	return flag(db.HSetNX(args[1], args[2], args[3], expiry.Never()))
}

func hget(db database, args []string) (Reply, error)  { return value(db.HGet(args[1], args[2])) }
func hmget(db database, args []string) (Reply, error) { return items(db.HMGet(args[1], args[2:]...)) }
func hkeys(db database, args []string) (Reply, error) { return texts(db.HKeys(args[1])) }
func hvals(db database, args []string) (Reply, error) { return texts(db.HVals(args[1])) }
func hdel(db database, args []string) (Reply, error)  { return count(db.HDel(args[1], args[2:]...)) }
func hlen(db database, args []string) (Reply, error)  { return count(db.HLen(args[1])) }

func hexists(db database, args []string) (Reply, error) { return flag(db.HExists(args[1], args[2])) }
func hstrlen(db database, args []string) (Reply, error) { return count(db.HStrLen(args[1], args[2])) }

func hgetall(db database, args []string) (Reply, error) {
	// Unlike the map of HGetAll, one page of everything keeps the fields' order.
	pairs, _, err := db.HScanPage(args[1], 0, "*", math.MaxInt)
	return Map(flatten(pairs, true)...), err
}

func hrandfield(db database, args []string) (Reply, error) {
	if len(args) == 2 {
		pairs, err := db.HRandFields(args[1], 1)
		if len(pairs) == 0 {
			return Reply{}, err
		}
		return Bulk(pairs[0].Name), nil
	}
	n, err := parseIntWithin(args[2], -math.MaxInt64, math.MaxInt64)
	withValues := len(args) > 3
	switch {
	case err != nil:
		return Reply{}, err
	case len(args) > 4 || withValues && !is(args[3], "WITHVALUES"):
		return Reply{}, errSyntax
	case withValues && max(n, -n) > math.MaxInt64/2:
		return Reply{}, refusal("ERR value is out of range")
	case n < -store.MaxSample:
		return Reply{}, refusalf("ERR value is out of range, at most %d fields can be drawn with repeats", store.MaxSample)
	}
	pairs, err := db.HRandFields(args[1], int(min(n, math.MaxInt)))
	reply := Array(flatten(pairs, withValues)...)
	if withValues {
		reply.Kind = KindPairs
	}
	return reply, err
}

// flatten returns each name, followed by its value if that is wanted.
func flatten(pairs []store.Pair, withValues bool) []Reply {
	if !withValues {
		return arrayOf(pairs, func(pair store.Pair) Reply { return Bulk(pair.Name) }).Items
	}
	flat := make([]Reply, 0, 2*len(pairs))
	for _, pair := range pairs {
		flat = append(flat, Bulk(pair.Name), Bulk(pair.Value))
	}
	return flat
}
