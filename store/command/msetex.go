package command

import (
	"math"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/number"
)

// cutPairs reads a count and that many keys, each with its value.
func cutPairs(args []string) (pairs, rest []string, err error) {
	n, _ := number.ParseInt(args[0])
	switch args = args[1:]; {
	case n < 1 || n > math.MaxInt32:
		return nil, nil, refusal("ERR invalid numkeys value")
	case 2*n > int64(len(args)):
		return nil, nil, refusal("ERR wrong number of key-value pairs")
	}
	return args[:2*n], args[2*n:], nil
}

func msetex(db database, args []string) (Reply, error) {
	pairs, rest, err := cutPairs(args[1:])
	if err != nil {
		return Reply{}, err
	}
	var nx, xx bool
	var option expiryOption
	for ok := true; len(rest) > 0; {
		switch {
		case is(rest[0], "NX") && !xx:
			nx, rest = true, rest[1:]
		case is(rest[0], "XX") && !nx:
			xx, rest = true, rest[1:]
		default:
			if rest, ok = option.cut(rest, "KEEPTTL", expiry.Keep()); !ok {
				return Reply{}, errSyntax
			}
		}
	}
	when, err := option.resolve(db)
	switch {
	case err != nil:
		return Reply{}, err
	case nx:
		return flag(db.MSetNX(when, pairsOf(pairs)...))
	case !xx:
		return Integer(1), db.MSet(when, pairsOf(pairs)...)
	}
	keys := countedPairs.appendKeys(nil, args)
	return atomicallyOn(db, keys, func(db database) (Reply, error) {
		if n, err := db.Exists(keys...); n < len(keys) {
			return Integer(0), err
		}
		return Integer(1), db.MSet(when, pairsOf(pairs)...)
	})
}
