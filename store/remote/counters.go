package remote

import (
	"math"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/number"
)

// IncrBy is [store.Store.IncrBy]: INCRBY.
func (s *Store) IncrBy(key string, delta int64, ifNew expiry.When) (int64, error) {
	r, err := s.changing(ifNew, key).evalWhen(incrScript, key, ifNew, lastForKey, "INCRBY", decimal(delta), decimal(delta))
	return r.intSum(delta), err
}

// IncrByFloat is [store.Store.IncrByFloat]: INCRBYFLOAT.
func (s *Store) IncrByFloat(key string, delta float64, ifNew expiry.When) (float64, error) {
	return s.changing(ifNew, key).incrFloat(incrScript, key, ifNew, lastForKey, "INCRBYFLOAT", delta)
}

// The scripts take a command, its delta, and what a new counter holds, which is
// empty if no counter can. They answer with a float's sum or an integer's old
// value, or with nothing if they would have had to make such a counter.
var incrScript = newQuickScript(writes, `
local old = redis.pcall('GET', key)
if type(old) == 'string' then
  local sum = call(ARGV[1], key, ARGV[2])
  return ARGV[1] == 'INCRBY' and old or sum
end`, `
local first = ARGV[3]
if kind(key) ~= 'none' then call('GET', key) end
if first == '' then return {} end
setString(key, first, ARGV[4], false)
return ARGV[1] == 'INCRBY' and 0 or first`)

// HIncrBy is [store.Store.HIncrBy]: HINCRBY.
func (s *Store) HIncrBy(key, field string, delta int64, ifNew expiry.When) (int64, error) {
	r, err := s.changingFields(ifNew, key, field).evalWhen(hincrScript, key, ifNew, lastForField, "HINCRBY", decimal(delta), decimal(delta), field)
	return r.intSum(delta), err
}

// HIncrByFloat is [store.Store.HIncrByFloat]: HINCRBYFLOAT.
func (s *Store) HIncrByFloat(key, field string, delta float64, ifNew expiry.When) (float64, error) {
	if math.IsInf(delta, 0) {
		return 0, store.ErrOverflow
	}
	return s.changingFields(ifNew, key, field).incrFloat(hincrScript, key, ifNew, lastForField, "HINCRBYFLOAT", delta, field)
}

var hincrScript = newQuickScript(writes, `
local old = call('HGET', key, ARGV[4])
if old then
  local sum = call(ARGV[1], key, ARGV[4], ARGV[2])
  return ARGV[1] == 'HINCRBY' and old or sum
end`, `
local first, field = ARGV[3], ARGV[4]
if first == '' then return {} end
renewHash()
setField(field, first, ARGV[5], ABSENT_FIELD)
return ARGV[1] == 'HINCRBY' and 0 or first`)

// intSum adds to the old value, since the script's own sum is rounded.
func (r *reply) intSum(delta int64) int64 {
	if !r.more() {
		return 0
	}
	return r.integer() + delta
}

func (s *Store) incrFloat(p *script, key string, ifNew expiry.When, last int64, command string, delta float64, field ...string) (float64, error) {
	first, refusal := firstFloat(delta)
	r, err := s.evalWhen(p, key, ifNew, last, append([]string{command, strconv.FormatFloat(delta, 'g', -1, 64), first}, field...)...)
	if err == nil && !r.more() {
		err = refusal
	}
	return number.ReadBack(r.text()), err
}

// firstFloat returns what adding delta to nothing stores.
func firstFloat(delta float64) (string, error) {
	step, ok := number.FromFloat64(delta)
	if !ok {
		return "", store.ErrNotFloat
	}
	zero, _ := number.FromFloat64(0)
	sum, finite := zero.Add(step)
	if !finite {
		return "", store.ErrOverflow
	}
	return sum.String(), nil
}
