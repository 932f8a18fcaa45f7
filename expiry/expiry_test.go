package expiry_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
)

func TestAfterRoundsUp(t *testing.T) {
	for d, want := range map[time.Duration]int64{
		0: 0, 1: 1, time.Millisecond: 1, time.Millisecond + 1: 2, math.MaxInt64: 9_223_372_036_855,
	} {
		milli, ok := expiry.After(d).RelativeMilli()
		assert.True(t, ok)
		assert.Equal(t, want, milli, d)
		assert.Equal(t, expiry.AfterMilli(want), expiry.After(d))
	}
}

func TestAtTakesTheMillisecondThatHoldsIt(t *testing.T) {
	for _, c := range []struct {
		at   time.Time
		want int64
	}{
		{time.Unix(0, 0), 0},
		{time.Unix(1, 999_999), 1000},
		{time.Unix(0, -1), -1},
		{time.UnixMilli(math.MaxInt64), math.MaxInt64},
		{time.UnixMilli(math.MaxInt64).Add(time.Millisecond - 1), math.MaxInt64},
		{time.UnixMilli(math.MinInt64).Add(-time.Hour), math.MinInt64},
	} {
		milli, ok := expiry.At(c.at).AbsoluteMilli()
		assert.True(t, ok, c.at)
		assert.Equal(t, c.want, milli)
	}
}

func TestWhensThatEveryCallRefuses(t *testing.T) {
	for _, when := range []expiry.When{
		expiry.After(-1), expiry.AfterMilli(-1), expiry.At(time.Time{}),
		expiry.At(time.UnixMilli(math.MaxInt64).Add(time.Millisecond)),
	} {
		_, relative := when.RelativeMilli()
		_, absolute := when.AbsoluteMilli()
		assert.False(t, relative || absolute)
		assert.ErrorIs(t, when.Err(), expiry.ErrInvalid)
		assert.Contains(t, when.String(), "invalid expiry: ")
	}
}

func TestWhenNames(t *testing.T) {
	assert.Equal(t, expiry.When{}, expiry.Never())
	for want, when := range map[string]expiry.When{
		"never": expiry.Never(), "keep": expiry.Keep(), "after 1500ms": expiry.AfterMilli(1500),
		"at 1970-01-01T00:00:01.5Z": expiry.At(time.UnixMilli(1500)),
	} {
		assert.Equal(t, want, when.String())
		assert.NoError(t, when.Err())
	}
}

func TestOnlySevenConditionsAreValid(t *testing.T) {
	var valid []string
	for bits := range 256 {
		if cond := expiry.Cond(bits); cond.Err() == nil {
			valid = append(valid, cond.String())
		} else {
			assert.ErrorIs(t, cond.Err(), expiry.ErrInvalid)
		}
	}
	assert.Equal(t, []string{"Always", "NX", "XX", "GT", "XX|GT", "LT", "XX|LT"}, valid)
	assert.Equal(t, "Cond(16)", expiry.Cond(16).String())
}

func TestResultNames(t *testing.T) {
	for want, result := range map[string]expiry.Result{
		"NoKey": expiry.NoKey, "NoField": expiry.NoField, "NoDeadline": expiry.NoDeadline,
		"NotMet": expiry.NotMet, "Updated": expiry.Updated, "Deleted": expiry.Deleted, "Result(6)": 6,
	} {
		assert.Equal(t, want, result.String())
	}
}

func TestATTLIsInExactlyOneState(t *testing.T) {
	for state, c := range []struct {
		ttl  expiry.TTL
		name string
		when expiry.When
	}{
		{expiry.TTL{}, "NoKey", expiry.At(time.UnixMilli(math.MinInt64))},
		{expiry.TTLWithout(expiry.NoField), "NoField", expiry.At(time.UnixMilli(math.MinInt64))},
		{expiry.TTLWithout(expiry.Deleted), "NoDeadline", expiry.Never()},
		{expiry.TTLUntilMilli(0, 0), "1ms, until 1970-01-01T00:00:00Z", expiry.At(time.Unix(0, 0))},
	} {
		var want [4]bool
		want[state] = true
		assert.Equal(t, want, [4]bool{c.ttl.NoKey(), c.ttl.NoField(), c.ttl.NoDeadline(), c.ttl.HasDeadline()})
		assert.Equal(t, state >= 2, c.ttl.Exists())
		assert.Equal(t, state < 3, c.ttl.Deadline().IsZero())
		assert.Equal(t, state < 3, c.ttl.Remaining() == 0)
		assert.Equal(t, c.name, c.ttl.String())
		assert.Equal(t, c.when, c.ttl.When())
	}
}

func TestRemainingSaturates(t *testing.T) {
	const longest = math.MaxInt64 / int64(time.Millisecond)
	assert.Equal(t, time.Duration(longest)*time.Millisecond, expiry.TTLUntilMilli(0, longest).Remaining())
	assert.Equal(t, time.Duration(math.MaxInt64), expiry.TTLUntilMilli(0, longest+1).Remaining())
	assert.Equal(t, longest+1, expiry.TTLUntilMilli(0, longest+1).RemainingMilli())
}
