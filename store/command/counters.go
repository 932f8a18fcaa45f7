package command

import (
	"errors"
	"math"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/number"
	"github.com/wilt/wilt/store/internal/shard"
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

// The float commands hand the store text, because an argument can have more
// digits than the float64 that its exported methods take.

func incrbyfloat(db database, args []string) (Reply, error) {
	delta, valid := number.ParseFloat(args[2])
	return floatSum(engine.Of(db).AddFloat(&engine.Counter{Entry: shard.Entry{Key: args[1]}, Keeps: engine.KeepsIfExists}, delta, valid))
}

func hincrbyfloat(db database, args []string) (Reply, error) {
	delta, ok := number.ParseFloat(args[3])
	if !ok {
		return Reply{}, errNotFloat
	}
	if delta.IsInf() {
		return Reply{}, refusal("ERR value is NaN or Infinity")
	}
	field := shard.Entry{Key: args[1], Field: args[2], IsField: true}
	sum, err := engine.Of(db).AddFloat(&engine.Counter{Entry: field, Keeps: engine.KeepsIfExists}, delta, true)
	if errors.Is(err, store.ErrNotFloat) {
		err = refusal("ERR hash value is not a float")
	}
	return floatSum(sum, err)
}

func floatSum(sum string, err error) (Reply, error) {
	if errors.Is(err, store.ErrOverflow) {
		err = errNotFinite
	}
	return Bulk(sum), err
}
