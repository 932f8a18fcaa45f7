package store

import (
	"fmt"
	"math"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/number"
	"github.com/wilt/wilt/store/internal/shard"
)

// IncrBy adds delta to the integer that a key holds, and returns the sum. A
// missing key counts as 0 and gets the deadline ifNew; a key that exists keeps
// its own. It fails with [ErrNotInteger], [ErrOverflow] or [ErrWrongType].
//
// Redis: INCR, INCRBY, DECR, DECRBY.
func (o *ops) IncrBy(key string, delta int64, ifNew expiry.When) (int64, error) {
	return incrKey(o, key, delta, ifNew, change.Added, addInt)
}

// IncrByFloat is IncrBy for any number. It adds with Redis's 64-bit mantissa
// and stores at most 17 decimals, so 0.1 and 0.2 make 0.3. It fails with
// [ErrNotFloat], [ErrOverflow] or [ErrWrongType].
//
// Redis: INCRBYFLOAT.
func (o *ops) IncrByFloat(key string, delta float64, ifNew expiry.When) (float64, error) {
	return incrKey(o, key, delta, ifNew, change.AddedFloat, addFloat)
}

// HIncrBy is IncrBy for a field. With ifNew it makes a fixed-window counter in
// one call. A string gives [ErrWrongType].
//
// Redis: HINCRBY, followed by HEXPIRE if the field is new.
func (o *ops) HIncrBy(key, field string, delta int64, ifNew expiry.When) (int64, error) {
	return incrField(o, key, field, delta, ifNew, change.Added, addInt)
}

// HIncrByFloat is IncrByFloat for a field. A string gives [ErrWrongType].
//
// Redis: HINCRBYFLOAT.
func (o *ops) HIncrByFloat(key, field string, delta float64, ifNew expiry.When) (float64, error) {
	if math.IsInf(delta, 0) { // here, unlike for a key, Redis looks at nothing else
		return 0, ErrOverflow
	}
	return incrField(o, key, field, delta, ifNew, change.AddedFloat, addFloat)
}

func (c core) IncrFloat(key, delta string) (string, error) {
	return incrKey(c.ops, key, delta, expiry.Never(), change.AddedFloat, addText)
}

func (c core) HIncrFloat(key, field, delta string) (string, error) {
	return incrField(c.ops, key, field, delta, expiry.Never(), change.AddedFloat, addText)
}

// addend is an integer, or a float as a number or as text.
type addend interface{ int64 | float64 | string }

// adder returns a sum in the form of delta, and as the text to store.
type adder[N addend] func(stored string, delta N) (N, string, error)

func incrKey[N addend](o *ops, key string, delta N, ifNew expiry.When, verb change.Verb, add adder[N]) (sum N, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeString, ifNew, sizeOf(key, "", "")); err != nil {
		return sum, err
	}
	c.Verb = verb
	stored := "0"
	if c.IsString() {
		stored, c.until = c.Value(), keep
	}
	sum, text, err := add(stored, delta)
	if err == nil {
		c.put(text)
	}
	return sum, err
}

func incrField[N addend](o *ops, key, field string, delta N, ifNew expiry.When, verb change.Verb, add adder[N]) (sum N, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, ifNew, sizeOf(key, field, "")); err != nil {
		return sum, err
	}
	c.Verb = verb
	var f shard.Field
	stored := "0"
	if c.Find(&f, field); f.Found() {
		stored, c.until = c.ValueOf(&f), keep
	}
	sum, text, err := add(stored, delta)
	if err == nil {
		c.putField(&f, text)
	}
	return sum, err
}

func addInt(stored string, delta int64) (int64, string, error) {
	old, ok := number.ParseInt(stored)
	if !ok {
		return 0, "", ErrNotInteger
	}
	sum, _, outcome := number.AddInt(old, delta, number.AnyInt())
	if outcome != number.Applied {
		return 0, "", ErrOverflow
	}
	return sum, strconv.FormatInt(sum, 10), nil
}

var errNaN = fmt.Errorf("%w: the increment is NaN", ErrNotFloat)

func addFloat(stored string, delta float64) (float64, string, error) {
	step, ok := number.FromFloat64(delta)
	if !ok {
		return 0, "", errNaN
	}
	text, err := sumOf(stored, step)
	if err != nil {
		return 0, "", err
	}
	return number.ReadBack(text), text, nil
}

func addText(stored, delta string) (string, string, error) {
	step, ok := number.ParseFloat(delta)
	if !ok {
		return "", "", ErrNotFloat
	}
	text, err := sumOf(stored, step)
	return text, text, err
}

func sumOf(stored string, step number.Float) (string, error) {
	old, ok := number.ParseFloat(stored)
	if !ok {
		return "", ErrNotFloat
	}
	sum, finite := old.Add(step)
	if !finite {
		return "", ErrOverflow
	}
	return sum.String(), nil
}
