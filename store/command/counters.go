package command

import (
	"errors"
	"math"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/number"
)

func incr(db database, args []string) (Reply, error) { return add(db, args[1], 1) }
func decr(db database, args []string) (Reply, error) { return add(db, args[1], -1) }

func incrby(db database, args []string) (Reply, error) {
	delta, err := parseInt(args[2])
	if err != nil {
		return Reply{}, err
	}
	return add(db, args[1], delta)
}

func decrby(db database, args []string) (Reply, error) {
	delta, err := parseInt(args[2])
	if err != nil {
		return Reply{}, err
	}
	if delta == math.MinInt64 {
		return Reply{}, refusal("ERR decrement would overflow")
	}
	return add(db, args[1], -delta)
}

func add(db database, key string, delta int64) (Reply, error) {
	sum, err := db.IncrBy(key, delta, expiry.Never())
	return Integer(sum), err
}

func hincrby(db database, args []string) (Reply, error) {
	delta, err := parseInt(args[3])
	if err != nil {
		return Reply{}, err
	}
	sum, err := db.HIncrBy(args[1], args[2], delta, expiry.Never())
	if errors.Is(err, store.ErrNotInteger) {
		err = refusal("ERR hash value is not an integer")
	}
	return Integer(sum), err
}

// The float commands count for themselves, because an argument can have more
// digits than the float64 that the store's methods take.

func incrbyfloat(db database, args []string) (Reply, error) {
	return atomically(db, args[1], func(db database) (Reply, error) {
		old, err := storedFloat(db.Get(args[1]))
		if err != nil {
			return Reply{}, err
		}
		delta, ok := number.ParseFloat(args[2])
		if !ok {
			return Reply{}, errNotFloat
		}
		sum, finite := old.Add(delta)
		if !finite {
			return Reply{}, errNotFinite
		}
		text := sum.String()
		return Bulk(text), db.Set(args[1], text, expiry.Keep())
	})
}

func hincrbyfloat(db database, args []string) (Reply, error) {
	delta, ok := number.ParseFloat(args[3])
	if !ok {
		return Reply{}, errNotFloat
	}
	if delta.IsInf() {
		return Reply{}, refusal("ERR value is NaN or Infinity")
	}
	return atomically(db, args[1], func(db database) (Reply, error) {
		old, err := storedFloat(db.HGet(args[1], args[2]))
		if errors.Is(err, errNotFloat) {
			err = refusal("ERR hash value is not a float")
		}
		if err != nil {
			return Reply{}, err
		}
		sum, finite := old.Add(delta)
		if !finite {
			return Reply{}, errNotFinite
		}
		text := sum.String()
		_, err = db.HSet(args[1], args[2], text, expiry.Keep())
		return Bulk(text), err
	})
}

// storedFloat reads the result of a Get or an HGet. A miss is 0.
func storedFloat(text string, err error) (number.Float, error) {
	if err != nil {
		return number.Float{}, unlessNotFound(err)
	}
	f, ok := number.ParseFloat(text)
	if !ok {
		return f, errNotFloat
	}
	return f, nil
}
