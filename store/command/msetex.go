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

type msetexOptions struct {
	pairs  []string
	nx, xx bool
	expiry expiryOption
}

func parseMSetEx(args []string) (o msetexOptions, err error) {
	o.pairs, args, err = cutPairs(args)
	for len(args) > 0 {
		switch {
		case is(args[0], "NX") && !o.xx:
			o.nx, args = true, args[1:]
		case is(args[0], "XX") && !o.nx:
			o.xx, args = true, args[1:]
		default:
			var ok bool
			if args, ok = o.expiry.cut(args, "KEEPTTL", expiry.Keep()); !ok {
				return o, errSyntax
			}
		}
	}
	return o, err
}

func msetex(db database, args []string) (Reply, error) {
	o, err := parseMSetEx(args[1:])
	if err != nil {
		return Reply{}, err
	}
	when, err := o.expiry.resolve(db)
	switch {
	case err != nil:
		return Reply{}, err
	case o.nx:
		return flag(db.MSetNX(when, pairsOf(o.pairs)...))
	case !o.xx:
		return Integer(1), db.MSet(when, pairsOf(o.pairs)...)
	}
	keys := countedPairs.appendKeys(nil, args)
	return atomicallyOn(db, keys, func(db database) (Reply, error) {
		if n, err := db.Exists(keys...); n < len(keys) {
			return Integer(0), err
		}
		return Integer(1), db.MSet(when, pairsOf(o.pairs)...)
	})
}
