package command

import (
	"math/bits"

	"github.com/wilt/wilt/expiry"
)

const (
	fieldList   = "FIELDS numfields field [field ...]"
	timeOptions = "EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds"
)

var fieldTTLRows = []row{
	{"HEXPIRE", -6, writes, oneKey, inSeconds.hexpire, "key seconds " + conditions + " " + fieldList,
		"Gives fields a TTL in seconds; 1 if set, 0 if the condition failed, 2 if deleted, -2 for no field."},
	{"HPEXPIRE", -6, writes, oneKey, inMillis.hexpire, "key milliseconds " + conditions + " " + fieldList,
		"Gives fields a TTL in milliseconds."},
	{"HEXPIREAT", -6, writes, oneKey, atSecond.hexpire, "key unix-seconds " + conditions + " " + fieldList,
		"Gives fields a deadline in Unix seconds."},
	{"HPEXPIREAT", -6, writes, oneKey, atMilli.hexpire, "key unix-milliseconds " + conditions + " " + fieldList,
		"Gives fields a deadline in Unix milliseconds."},
	{"HTTL", -5, reads, oneKey, inSeconds.httl, "key " + fieldList,
		"Answers fields' seconds left; -1 for no deadline, -2 for no field."},
	{"HPTTL", -5, reads, oneKey, inMillis.httl, "key " + fieldList,
		"Answers fields' milliseconds left; -1 for no deadline, -2 for no field."},
	{"HEXPIRETIME", -5, reads, oneKey, atSecond.httl, "key " + fieldList,
		"Answers fields' deadlines in Unix seconds; -1 for none, -2 for no field."},
	{"HPEXPIRETIME", -5, reads, oneKey, atMilli.httl, "key " + fieldList,
		"Answers fields' deadlines in Unix milliseconds; -1 for none, -2 for no field."},
	{"HPERSIST", -5, writes, oneKey, hpersist, "key " + fieldList,
		"Removes fields' deadlines; 1 if removed, -1 for none, -2 for no field."},
	{"HSETEX", -6, writes, oneKey, hsetex, "key [FNX | FXX] [" + timeOptions + " | KEEPTTL] FIELDS numfields field value [field value ...]",
		"Sets fields and their deadline."},
	{"HGETEX", -5, writes, oneKey, hgetex, "key [" + timeOptions + " | PERSIST] " + fieldList,
		"Answers fields' values, and sets their deadline."},
	{"HGETDEL", -5, writes, oneKey, hgetdel, "key " + fieldList,
		"Answers fields' values, and deletes them."},
}

func (f timeForm) hexpire(db database, args []string) (Reply, error) {
	when, err := f.fieldWhen(db, args[2])
	if err != nil {
		return wrongTypeOr(db, args[1], err)
	}
	cond, fields, err := hexpireOptions(args[3:])
	if err != nil {
		return wrongTypeOr(db, args[1], err)
	}
	results, err := db.HMExpire(args[1], when, cond, fields...)
	return arrayOf(results, resultCode), err
}

func hexpireOptions(args []string) (all expiry.Cond, fields []string, err error) {
	for len(args) > 0 {
		cond, isCondition := condition(args[0])
		switch {
		case isCondition:
			all, args = all|cond, args[1:]
		case !is(args[0], "FIELDS"):
			return 0, nil, unknownArgument(args[0])
		case fields != nil:
			return 0, nil, errFieldsTwice
		case len(args) < 3:
			return 0, nil, refusal("ERR FIELDS requires at least numfields and one field argument")
		default:
			fields, args, err = cutFields(args[1:], 1, "ERR Parameter `numFields` should be greater than 0")
			if err != nil {
				return 0, nil, err
			}
		}
	}
	switch {
	case fields == nil:
		return 0, nil, errNoFields
	case bits.OnesCount8(uint8(all)) > 1:
		return 0, nil, refusal("ERR Multiple condition flags specified")
	}
	return all, fields, nil
}

func resultCode(result expiry.Result) Reply {
	return Integer([...]int64{
		expiry.NoKey: -2, expiry.NoField: -2, expiry.NoDeadline: -1, expiry.NotMet: 0, expiry.Updated: 1, expiry.Deleted: 2,
	}[result])
}

func (f timeForm) httl(db database, args []string) (Reply, error) {
	fields, err := onlyFields(args[2:])
	if err != nil {
		return wrongTypeOr(db, args[1], err)
	}
	ttls, err := db.HMTTL(args[1], fields...)
	return arrayOf(ttls, func(ttl expiry.TTL) Reply { return f.report(ttl, upward) }), err
}

func hpersist(db database, args []string) (Reply, error) {
	fields, err := onlyFields(args[2:])
	if err != nil {
		return wrongTypeOr(db, args[1], err)
	}
	results, err := db.HMPersist(args[1], fields...)
	return arrayOf(results, resultCode), err
}

func hgetdel(db database, args []string) (Reply, error) {
	fields, err := onlyFields(args[2:])
	if err != nil {
		return wrongTypeOr(db, args[1], err)
	}
	return items(db.HMGetDel(args[1], fields...))
}

func hgetex(db database, args []string) (Reply, error) {
	opts, err := hgetexGrammar.parse(db, args[2:])
	if err != nil {
		return wrongTypeOr(db, args[1], err)
	}
	return items(db.HMGetEx(args[1], opts.when, opts.fields...))
}

func hsetex(db database, args []string) (Reply, error) {
	opts, err := hsetexGrammar.parse(db, args[2:])
	if err != nil {
		return Reply{}, err
	}
	pairs := pairsOf(opts.fields)
	switch {
	case opts.ifNoneExists:
		return flag(db.HMSetNX(args[1], opts.when, pairs...))
	case opts.ifAllExist:
		return flag(db.HMSetXX(args[1], opts.when, pairs...))
	default:
		_, err := db.HMSet(args[1], opts.when, pairs...)
		return Integer(1), err
	}
}
