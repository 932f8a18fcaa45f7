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

// storeCounterLua defines how IncrEx ends: ARGV[1] is the When, and ARGV[2] is
// KeepDeadline.
const storeCounterLua = `
local function storeCounter(value)
  local keep = ARGV[2] == 'true' and call('PEXPIRETIME', key) > 0
  setString(key, value, keep and 'keep' or resolve(ARGV[1]))
end`

// IncrEx is [store.Store.IncrEx]: INCREX BYINT, also on a server without it.
func (s *Store) IncrEx(key string, delta int64, when expiry.When, opts store.IncrOptions[int64]) (value, added int64, err error) {
	bounds, ok := number.IntBounds(opts.Min, opts.Max, opts.Saturate)
	if !ok {
		return 0, 0, errBounds
	}
	low, high := bounds.Low, bounds.High
	r, err := s.evalWhen(incrExScript, key, when, lastForKey,
		strconv.FormatBool(opts.KeepDeadline), strconv.FormatBool(opts.Saturate), decimal(delta),
		decimal(low), difference(low, delta), difference(low, math.MaxInt64),
		decimal(high), difference(high, delta), difference(high, math.MinInt64))
	old, value := r.integer(), r.integer()
	return value, value - old, err
}

// Lua cannot add two int64s, but it can compare their digits. So each bound
// comes with the last old value whose sum stays inside it, and the last from
// which the step to the bound fits an int64.
var incrExScript = newScript(writes, storeCounterLua+`
local function less(a, b)
  local aNegative, bNegative = a:sub(1, 1) == '-', b:sub(1, 1) == '-'
  if aNegative ~= bNegative then return aNegative end
  if aNegative then a, b = b, a end
  return #a < #b or #a == #b and a < b
end
local saturate, delta, low, lowest, lowReach, high, highest, highReach = unpack(ARGV, 3)
local old = open('string') and call('GET', key) or '0'
if old ~= '0' and not old:find('^%-?[1-9]%d*$')
  or less(old, '-9223372036854775808') or less('9223372036854775807', old) then
  return redis.error_reply('ERR value is not an integer')
end
local new = less(old, lowest) and low or less(highest, old) and high
if not new then
  call('INCRBY', key, delta)
  new = call('GET', key)
elseif saturate ~= 'true' then
  return {old, old}
elseif new == low and less(old, lowReach) or new == high and less(highReach, old) then
  return redis.error_reply('ERR increment or decrement would overflow')
end
storeCounter(new)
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
	encoded, err := encodeWhen(when, lastForKey)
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
			r, err := s.eval(swapCounterScript, []string{key}, encoded, strconv.FormatBool(opts.KeepDeadline), stored, sum)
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
var swapCounterScript = newScript(writes, storeCounterLua+`
local old = open('string') and call('GET', key) or '0'
if old ~= ARGV[3] then return {old} end
storeCounter(ARGV[4])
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
