package engine

import (
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/number"
	"github.com/wilt/wilt/store/internal/shard"
)

// Increments are here, and not in package store, because the Redis commands take and give
// floats as text, which can have more digits than a float64.

// Counter is a string or a field that holds a number, with the deadline that an increment is to
// give it.
type Counter struct {
	shard.Entry
	When  expiry.When
	Keeps Keeps
}

// Keeps says which counters keep their deadline.
type Keeps uint8

// The choices.
const (
	KeepsNone Keeps = iota
	KeepsIfExpiring
	KeepsIfExists
)

// findCounter looks a counter up. Its text is good until the next write.
func (k *Key) findCounter(counter *Counter, f *shard.Field) string {
	text, until, found := k.peek(&counter.Entry, f)
	if !found {
		return "0"
	}
	if counter.Keeps == KeepsIfExists || counter.Keeps == KeepsIfExpiring && until != deadline.Never {
		k.Until = Keep
	}
	return text
}

// AddInt adds to an integer, within bounds. Unless the outcome is Applied, nothing has changed.
func (c *Caller) AddInt(counter *Counter, delta int64, bounds number.Bounds[int64]) (value, added int64, outcome number.Outcome, err error) {
	k, err := c.Write(counter.Key, TypeOf(counter.Entry), counter.When, SizeOf(counter.Key, counter.Field, ""))
	if err != nil {
		return 0, 0, 0, err
	}
	defer k.Commit(&err)
	var f shard.Field
	old, ok := number.ParseInt(k.findCounter(counter, &f))
	if !ok {
		return 0, 0, 0, errs.ErrNotInteger
	}
	if value, added, outcome = number.AddInt(old, delta, bounds); outcome == number.Applied {
		var digits [20]byte
		k.Verb = change.Added
		k.setEntry(&counter.Entry, &f, string(strconv.AppendInt(digits[:0], value, 10)))
	}
	return value, added, outcome, nil
}

// AddFloat adds to any number, and returns the sum as it is stored. A delta that is not valid is
// refused only after the key has been looked at, as in Redis.
func (c *Caller) AddFloat(counter *Counter, delta number.Float, valid bool) (sum string, err error) {
	err = c.editFloat(counter, func(old number.Float) (string, error) {
		if !valid {
			return "", errs.ErrNotFloat
		}
		next, finite := old.Add(delta)
		if !finite {
			return "", errs.ErrOverflow
		}
		sum = next.String()
		return sum, nil
	})
	return sum, err
}

// AddFloatWithin is AddFloat within bounds. It also returns how much it added.
func (c *Caller) AddFloatWithin(counter *Counter, delta number.Float, bounds number.Bounds[number.Float]) (value, added string, err error) {
	err = c.editFloat(counter, func(old number.Float) (string, error) {
		if old.IsInf() {
			return "", errs.ErrInfinite
		}
		sum, applied, outcome := number.AddFloat(old, delta, bounds)
		switch value, added = sum.String(), applied.String(); outcome {
		case number.Overflowed:
			return "", errs.ErrOverflow
		case number.Rejected:
			return "", nil
		}
		return value, nil
	})
	return value, added, err
}

// editFloat stores the text that edit makes of a counter, unless that is empty.
func (c *Caller) editFloat(counter *Counter, edit func(old number.Float) (string, error)) (err error) {
	k, err := c.Write(counter.Key, TypeOf(counter.Entry), counter.When, SizeOf(counter.Key, counter.Field, ""))
	if err != nil {
		return err
	}
	defer k.Commit(&err)
	var f shard.Field
	old, ok := number.ParseFloat(k.findCounter(counter, &f))
	if !ok {
		return errs.ErrNotFloat
	}
	text, err := edit(old)
	if text != "" {
		k.Verb = change.AddedFloat
		k.setEntry(&counter.Entry, &f, text)
	}
	return err
}
