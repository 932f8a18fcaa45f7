package command

import (
	"math"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store"
)

type scanOptions struct {
	pattern  string
	count    int
	only     store.Type
	foreign  bool // TYPE names one that no key here has
	noValues bool
}

func scan(db database, args []string) (Reply, error) {
	cursor, err := parseCursor(args[1])
	if err != nil {
		return Reply{}, err
	}
	o, err := parseScan(args[2:], false)
	if err != nil || o.foreign {
		return scanned(0, nil), err
	}
	found, next, err := db.ScanPage(cursor, o.pattern, o.count, o.only)
	return scanned(next, arrayOf(found, Bulk).Items), err
}

func hscan(db database, args []string) (Reply, error) {
	cursor, err := parseCursor(args[2])
	if err != nil {
		return Reply{}, err
	}
	o, fault := parseScan(args[3:], true)
	if fault != nil {
		// Redis reads the options only once it has found a hash.
		if n, err := db.HLen(args[1]); n == 0 {
			return scanned(0, nil), err
		}
		return Reply{}, fault
	}
	pairs, next, err := db.HScanPage(args[1], cursor, o.pattern, o.count)
	return scanned(next, flatten(pairs, !o.noValues)), err
}

func scanned(next uint64, found []Reply) Reply {
	return Array(Bulk(strconv.FormatUint(next, 10)), Array(found...))
}

// parseCursor is more lenient than parseInt, as Redis is.
func parseCursor(arg string) (uint64, error) {
	if arg = strings.TrimLeft(arg, blanks); arg == "-0" {
		return 0, nil
	}
	cursor, err := strconv.ParseUint(strings.TrimPrefix(arg, "+"), 10, 64)
	if err != nil {
		return 0, refusal("ERR invalid cursor")
	}
	return cursor, nil
}

func parseScan(args []string, ofHash bool) (scanOptions, error) {
	o := scanOptions{pattern: "*", count: 10}
	for len(args) > 0 {
		switch {
		case is(args[0], "NOVALUES") && !ofHash:
			return o, refusal("ERR NOVALUES option can only be used in HSCAN")
		case is(args[0], "NOVALUES"):
			o.noValues, args = true, args[1:]
			continue
		case len(args) == 1:
			return o, errSyntax
		case is(args[0], "MATCH"):
			o.pattern = args[1]
		case is(args[0], "TYPE") && !ofHash:
			o.only = typeNamed(args[1])
			o.foreign = o.only == store.TypeNone
		case is(args[0], "COUNT"):
			n, err := parseInt(args[1])
			if err != nil {
				return o, err
			}
			if n < 1 {
				return o, errSyntax
			}
			o.count = int(min(n, math.MaxInt))
		default:
			return o, errSyntax
		}
		args = args[2:]
	}
	return o, nil
}

func typeNamed(name string) store.Type {
	switch {
	case is(name, "STRING"):
		return store.TypeString
	case is(name, "HASH"):
		return store.TypeHash
	default:
		return store.TypeNone
	}
}
