package command

import (
	"errors"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/number"
	"github.com/wilt/wilt/store/internal/shard"
)

const errCrossedBounds = refusal("ERR LBOUND can't be greater than UBOUND")

type increxOptions struct {
	byInt, byFloat, saturate, enx bool
	intDelta                      int64
	floatDelta                    number.Float
	low, high                     *string // read once the type is known
	expiry                        expiryOption
}

func increx(db database, args []string) (Reply, error) {
	o, err := parseIncrEx(args[2:])
	if err != nil {
		return Reply{}, err
	}
	if o.byFloat {
		return o.addFloat(db, args[1])
	}
	return o.addInt(db, args[1])
}

func parseIncrEx(args []string) (o increxOptions, err error) {
	o = increxOptions{intDelta: 1, expiry: expiryOption{when: expiry.Keep()}}
	for len(args) > 0 && err == nil {
		args, err = o.cut(args)
	}
	return o, err
}

// cut takes one option from the front of args. None may repeat.
func (o *increxOptions) cut(args []string) (rest []string, err error) {
	var ok bool
	persists := o.expiry.given && !o.expiry.takesTime()
	switch arg, hasValue := args[0], len(args) > 1; {
	case is(arg, "SATURATE") && !o.saturate:
		o.saturate = true
		return args[1:], nil
	case is(arg, "ENX") && !o.enx && !persists:
		o.enx = true
		return args[1:], nil
	case is(arg, "LBOUND") && hasValue && o.low == nil:
		o.low = &args[1]
	case is(arg, "UBOUND") && hasValue && o.high == nil:
		o.high = &args[1]
	case is(arg, "BYINT") && hasValue && !o.byInt && !o.byFloat:
		o.byInt = true
		o.intDelta, err = namedInt("Increment", args[1])
	case is(arg, "BYFLOAT") && hasValue && !o.byInt && !o.byFloat:
		o.byFloat = true
		if o.floatDelta, err = namedFloat("Increment", args[1]); o.floatDelta.IsInf() {
			err = refusal("ERR BYFLOAT increment cannot be Infinity")
		}
	case o.expiry.given, o.enx && is(arg, "PERSIST"):
		return nil, errSyntax
	default:
		if rest, ok = o.expiry.cut(args, "PERSIST", expiry.Never()); !ok {
			return nil, errSyntax
		}
		return rest, nil
	}
	return args[2:], err
}

func namedInt(name, arg string) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok {
		return 0, refusalf("ERR %s is not an integer or out of range", name)
	}
	return n, nil
}

func namedFloat(name, arg string) (number.Float, error) {
	f, ok := number.ParseFloat(arg)
	if !ok {
		return number.Float{}, refusalf("ERR %s is not a valid float", name)
	}
	return f, nil
}

// narrowed returns b with the bounds that the options give.
func narrowed[N int64 | number.Float](b number.Bounds[N], o *increxOptions, parse func(name, arg string) (N, error)) (_ number.Bounds[N], err error) {
	b.Saturate = o.saturate
	if o.low != nil {
		b.Low, err = parse("LBOUND", *o.low)
	}
	if o.high != nil && err == nil {
		b.High, err = parse("UBOUND", *o.high)
	}
	return b, err
}

func (o *increxOptions) when(db database) (expiry.When, error) {
	if o.enx && !o.expiry.given {
		return expiry.When{}, refusal("ERR ENX flag requires an expiration")
	}
	return o.expiry.resolve(db)
}

func (o *increxOptions) addInt(db database, key string) (Reply, error) {
	bounds, err := narrowed(number.AnyInt(), o, namedInt)
	if err != nil {
		return Reply{}, err
	}
	if bounds.Low > bounds.High {
		return Reply{}, errCrossedBounds
	}
	when, err := o.when(db)
	if err != nil {
		return Reply{}, err
	}
	sum, added, err := db.IncrEx(key, o.intDelta, when,
		store.IncrOptions[int64]{Min: &bounds.Low, Max: &bounds.High, Saturate: o.saturate, KeepDeadline: o.enx})
	if errors.Is(err, store.ErrOverflow) {
		err = refusal("ERR applied increment would overflow")
	}
	return Array(Integer(sum), Integer(added)), err
}

func (o *increxOptions) addFloat(db database, key string) (Reply, error) {
	bounds, err := narrowed(number.AnyFloat(), o, namedFloat)
	if err != nil {
		return Reply{}, err
	}
	if bounds.Low.Cmp(bounds.High) > 0 {
		return Reply{}, errCrossedBounds
	}
	when, err := o.when(db)
	if err != nil {
		return Reply{}, err
	}
	counter := &engine.Counter{Entry: shard.Entry{Key: key}, When: when}
	if o.enx {
		counter.Keeps = engine.KeepsIfExpiring
	}
	sum, added, err := engine.Of(db).AddFloatWithin(counter, o.floatDelta, bounds)
	if errors.Is(err, errs.ErrInfinite) {
		err = refusal("ERR value cannot be Infinity")
	} else if errors.Is(err, store.ErrOverflow) {
		err = refusal("ERR applied increment would be Infinity")
	}
	return Array(Reply{Kind: KindDouble, Text: sum}, Reply{Kind: KindDouble, Text: added}), err
}
