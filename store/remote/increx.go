package remote

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/number"
)

// counterLua is how IncrEx begins. It takes KeepDeadline and the When from the
// end of the arguments.
const counterLua = `
local when, keepDeadline = table.remove(ARGV), table.remove(ARGV) == 'true'
local existed = getString()
local old = existed or '0'
if existed and keepDeadline and call('PEXPIRETIME', key) > 0 then when = 'keep' end`

// IncrEx is [store.Store.IncrEx]: INCREX BYINT, also on a server without it.
func (s *Store) IncrEx(key string, delta int64, when expiry.When, opts store.IncrOptions[int64]) (value, added int64, err error) {
	bounds, ok := number.IntBounds(opts.Min, opts.Max, opts.Saturate)
	if !ok {
		return 0, 0, errBounds
	}
	low, high := bounds.Low, bounds.High
	r, err := s.changing(when, key).evalWhen(incrExScript, key, when, lastForKey,
		strconv.FormatBool(opts.Saturate), decimal(delta),
		decimal(low), difference(low, delta), difference(low, math.MaxInt64),
		decimal(high), difference(high, delta), difference(high, math.MinInt64), strconv.FormatBool(opts.KeepDeadline))
	if err != nil {
		return 0, 0, err
	}
	old := r.integer()
	if !r.more() {
		return old + delta, delta, nil
	}
	value = r.integer()
	return value, value - old, nil
}

// Lua cannot add two int64s, but it can compare their digits. So each bound
// comes with the last old value whose sum stays inside it, and the last from
// which the step to the bound fits an int64. The answer is the old value and,
// unless delta was added, the new one.
var incrExScript = newScript(writes, counterLua+`
local function less(a, b)
  local aNegative, bNegative = a:sub(1, 1) == '-', b:sub(1, 1) == '-'
  if aNegative ~= bNegative then return aNegative end
  if aNegative then a, b = b, a end
  return #a < #b or #a == #b and a < b
end
local saturate, delta, low, lowest, lowReach, high, highest, highReach = unpack(ARGV)
if old ~= '0' and not old:find('^%-?[1-9]%d*$')
  or less(old, '-9223372036854775808') or less('9223372036854775807', old) then
  return redis.error_reply('ERR value is not an integer')
end
local new = less(old, lowest) and low or less(highest, old) and high
if not new and existed then
  write('INCRBY', key, delta)
  expireKey(key, when)
  return {old}
elseif not new then
  new = delta
elseif saturate ~= 'true' then
  return {old, old}
elseif new == low and less(old, lowReach) or new == high and less(highReach, old) then
  return redis.error_reply('ERR increment or decrement would overflow')
end
setString(key, new, when, existed)
return {old, new}`)

func difference(a, b int64) string { return new(big.Int).Sub(big.NewInt(a), big.NewInt(b)).String() }

// IncrExFloat is [store.Store.IncrExFloat]: INCREX BYFLOAT, also on a server
// without it. It takes two round trips, and one more each time that another
// client changes the value in between.
func (s *Store) IncrExFloat(key string, delta float64, when expiry.When, opts store.IncrOptions[float64]) (value, added float64, err error) {
	limits, ok := number.FloatBounds(opts.Min, opts.Max, opts.Saturate)
	switch {
	case !ok:
		return 0, 0, errBounds
	case math.IsNaN(delta):
		return 0, 0, store.ErrNotFloat
	case math.IsInf(delta, 0):
		return 0, 0, store.ErrOverflow
	}
	step, _ := number.FromFloat64(delta)
	encoded, err := encodeValueWhen(when, lastForKey)
	if err != nil {
		return 0, 0, err
	}
	// Lua's doubles cannot hold the sum, so it is worked out here, and stored
	// if the value is still the one that it started from.
	stored, err := s.Get(key)
	if errors.Is(err, store.ErrNotFound) {
		stored = "0"
	} else if err != nil {
		return 0, 0, err
	}
	for {
		sum, applied, outcome, err := addFloat(stored, step, limits)
		if err != nil {
			return 0, 0, err
		}
		if outcome == number.Applied {
			r, err := s.changing(when, key).eval(swapCounterScript, []string{key}, stored, sum, strconv.FormatBool(opts.KeepDeadline), encoded)
			if err != nil {
				return 0, 0, err
			}
			if r.more() {
				stored = r.text()
				continue
			}
		}
		return number.ReadBack(sum), number.ReadBack(applied), nil
	}
}

// It answers with the value if that is not the expected one.
var swapCounterScript = newScript(writes, counterLua+`
if old ~= ARGV[1] then return {old} end
setString(key, ARGV[2], when, existed)
return {}`)

func addFloat(stored string, step number.Float, limits number.Bounds[number.Float]) (sum, applied string, _ number.Outcome, _ error) {
	old, ok := number.ParseFloat(stored)
	if !ok {
		return "", "", 0, store.ErrNotFloat
	}
	if old.IsInf() {
		return "", "", 0, store.ErrOverflow
	}
	value, added, outcome := number.AddFloat(old, step, limits)
	if outcome == number.Overflowed {
		return "", "", 0, store.ErrOverflow
	}
	return value.String(), added.String(), outcome, nil
}

var errBounds = fmt.Errorf("%w: no value is from Min to Max", store.ErrInvalidArgument)
