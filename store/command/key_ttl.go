package command

import "github.com/wilt/wilt/expiry"

const conditions = "[NX | XX | GT | LT]"

var keyTTLRows = []row{
	{"EXPIRE", -3, writes, oneKey, inSeconds.expire, "key seconds " + conditions, "Gives a key a TTL in seconds."},
	{"PEXPIRE", -3, writes, oneKey, inMillis.expire, "key milliseconds " + conditions, "Gives a key a TTL in milliseconds."},
	{"EXPIREAT", -3, writes, oneKey, atSecond.expire, "key unix-seconds " + conditions, "Gives a key a deadline in Unix seconds."},
	{"PEXPIREAT", -3, writes, oneKey, atMilli.expire, "key unix-milliseconds " + conditions, "Gives a key a deadline in Unix milliseconds."},
	{"TTL", 2, reads, oneKey, inSeconds.ttl, "key", "Answers a key's seconds left; -1 for no deadline, -2 for no key."},
	{"PTTL", 2, reads, oneKey, inMillis.ttl, "key", "Answers a key's milliseconds left; -1 for no deadline, -2 for no key."},
	{"EXPIRETIME", 2, reads, oneKey, atSecond.ttl, "key", "Answers a key's deadline in Unix seconds; -1 for none, -2 for no key."},
	{"PEXPIRETIME", 2, reads, oneKey, atMilli.ttl, "key", "Answers a key's deadline in Unix milliseconds; -1 for none, -2 for no key."},
	{"PERSIST", 2, writes, oneKey, persist, "key", "Removes a key's deadline."},
}

func (f timeForm) expire(db database, args []string) (Reply, error) {
	cond, err := keyConditions(args[3:])
	if err != nil {
		return Reply{}, err
	}
	when, err := f.expireWhen(db, args[2])
	if err != nil {
		return Reply{}, err
	}
	return changed(db.Expire(args[1], when, cond))
}

func keyConditions(args []string) (all expiry.Cond, err error) {
	for _, arg := range args {
		cond, ok := condition(arg)
		if !ok {
			return 0, refusalEndingIn("ERR Unsupported option ", arg)
		}
		all |= cond
	}
	switch {
	case all.Err() == nil:
		return all, nil
	case all&expiry.NX != 0:
		return 0, refusal("ERR NX and XX, GT or LT options at the same time are not compatible")
	default:
		return 0, refusal("ERR GT and LT options at the same time are not compatible")
	}
}

func (f timeForm) ttl(db database, args []string) (Reply, error) {
	ttl, err := db.TTL(args[1])
	return f.report(ttl, toNearest), err
}

func persist(db database, args []string) (Reply, error) { return changed(db.Persist(args[1])) }

func changed(result expiry.Result, err error) (Reply, error) {
	return flag(result == expiry.Updated || result == expiry.Deleted, err)
}
