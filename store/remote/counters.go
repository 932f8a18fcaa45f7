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
	r, err := s.evalWhen(incrScript, key, ifNew, lastForKey, "INCRBY", decimal(delta))
	return r.integer(), err
}

// IncrByFloat is [store.Store.IncrByFloat]: INCRBYFLOAT.
func (s *Store) IncrByFloat(key string, delta float64, ifNew expiry.When) (float64, error) {
	r, err := s.evalWhen(incrScript, key, ifNew, lastForKey, "INCRBYFLOAT", shortest(delta))
	return number.ReadBack(r.text()), err
}

// The sum is read back as text, since INCRBY's own answer would be rounded.
var incrScript = newScript(writes, `
local existed = open('string')
call(ARGV[2], key, ARGV[3])
local sum = call('GET', key)
if not existed then expireKey(resolve(ARGV[1])) end
return {sum}`)

// HIncrBy is [store.Store.HIncrBy]: HINCRBY.
func (s *Store) HIncrBy(key, field string, delta int64, ifNew expiry.When) (int64, error) {
	r, err := s.evalWhen(hincrScript, key, ifNew, lastForField, "HINCRBY", field, decimal(delta))
	return r.integer(), err
}

// HIncrByFloat is [store.Store.HIncrByFloat]: HINCRBYFLOAT.
func (s *Store) HIncrByFloat(key, field string, delta float64, ifNew expiry.When) (float64, error) {
	if math.IsInf(delta, 0) {
		return 0, store.ErrOverflow
	}
	r, err := s.evalWhen(hincrScript, key, ifNew, lastForField, "HINCRBYFLOAT", field, shortest(delta))
	return number.ReadBack(r.text()), err
}

// A new field starts as an explicit 0, which overwrites an unswept one. Only a
// delta of NaN could be refused after that.
var hincrScript = newScript(writes, `
local field = ARGV[3]
open('hash')
local existed = fieldDeadline(field)
if not existed and ARGV[4]:find('%d') then call('HSET', key, field, 0) end
call(ARGV[2], key, field, ARGV[4])
local sum = call('HGET', key, field)
if not existed then expireField(field, resolve(ARGV[1])) end
return {sum}`)

func shortest(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }
