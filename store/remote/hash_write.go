package remote

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// HSet is [store.Store.HSet]: HSETEX.
func (s *Store) HSet(key, field, value string, when expiry.When) (created bool, err error) {
	return only(s.HMSet(key, when, store.Pair{Name: field, Value: value}))
}

// HSetNX is [store.Store.HSetNX]: HSETEX FNX.
func (s *Store) HSetNX(key, field, value string, when expiry.When) (bool, error) {
	return s.HMSetNX(key, when, store.Pair{Name: field, Value: value})
}

// HSetXX is [store.Store.HSetXX]: HSETEX FXX.
func (s *Store) HSetXX(key, field, value string, when expiry.When) (bool, error) {
	return s.HMSetXX(key, when, store.Pair{Name: field, Value: value})
}

// HMSet is [store.Store.HMSet]: HSETEX.
func (s *Store) HMSet(key string, when expiry.When, pairs ...store.Pair) (created []bool, err error) {
	return s.hset("", key, when, pairs)
}

// HMSetNX is [store.Store.HMSetNX]: HSETEX FNX.
func (s *Store) HMSetNX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	created, err := s.hset("NX", key, when, pairs)
	return created != nil, err
}

// HMSetXX is [store.Store.HMSetXX]: HSETEX FXX.
func (s *Store) HMSetXX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	created, err := s.hset("XX", key, when, pairs)
	return created != nil, err
}

// hset returns nil unless cond holds for every field.
func (s *Store) hset(cond, key string, when expiry.When, pairs []store.Pair) (created []bool, err error) {
	if len(pairs) == 0 && when == expiry.After(0) { // there is no value to refuse
		when = longAgo
	}
	distinct, repeated := lastOfEach(pairs)
	args := make([]string, 0, 2*len(distinct)+1)
	for _, pair := range distinct {
		args = append(args, pair.Name, pair.Value)
	}
	r, err := s.changingFields(when, key, namesOf(distinct)...).evalWhen(hsetScript, key, when, lastForField, append(args, cond)...)
	outcome, due := r.integer(), r.flag()
	if outcome == 0 {
		return nil, err
	}
	created = make([]bool, len(pairs))
	for i := range created {
		if repeated[i] {
			created[i] = due
		} else {
			created[i] = outcome == 2 || r.integer() == absentField
		}
	}
	return created, nil
}

// As a rule the fields are all there or all new, one HSETEX does it all, and the
// answer is 1 or 2. The long way, for the rest and for a server without HSETEX,
// adds to a 1 whether when was due and the deadline that each field had. A 0 says
// that cond did not hold.
var hsetScript = newQuickScript(writes, `
local ttl = #ARGV == 4 and ARGV[4]:match('^%+(.*)')
if ttl then
  local field, value, cond = ARGV[1], ARGV[2], ARGV[3]
  if cond ~= 'NX' and redis.pcall('HSETEX', key, 'FXX', 'PX', ttl, 'FIELDS', '1', field, value) == 1 then return 1 end
  if cond ~= 'XX' and call('PEXPIRETIME', key) < 0
    and redis.pcall('HSETEX', key, 'FNX', 'PX', ttl, 'FIELDS', '1', field, value) == 1 then return 2 end
end`, `
local when, cond = table.remove(ARGV), table.remove(ARGV)
local count, due = #ARGV / 2, isDue(when)
if count == 0 then return call('HLEN', key) and 1 end
local existed = fieldDeadline(ARGV[1]) ~= ABSENT_FIELD
if cond == (existed and 'NX' or 'XX') then return 0 end
if not existed then renewHash() end

local function setAlike(...) return redis.pcall('HSETEX', key, existed and 'FXX' or 'FNX', ...) == 1 end
local done
if due or count > BATCH then
  done = false
elseif when == 'keep' and existed then
  done = setAlike('KEEPTTL', 'FIELDS', count, unpack(ARGV))
elseif when == 'keep' or when == 'never' then
  done = setAlike('FIELDS', count, unpack(ARGV))
else
  local ttl = ttlOf(when)
  done = setAlike(ttl and 'PX' or 'PXAT', ttl or when, 'FIELDS', count, unpack(ARGV))
end
if done then return existed and 1 or 2 end

local fields = {}
for i = 1, count do fields[i] = ARGV[2 * i - 1] end
local deadlines = perField('HPEXPIRETIME', key, fields)
for _, deadline in ipairs(deadlines) do
  if cond == (deadline ~= ABSENT_FIELD and 'NX' or 'XX') then return 0 end
end
setFields(key, ARGV)
if when ~= 'never' then expireFields(key, fields, when) end
for i = 1, when == 'keep' and count or 0 do
  if deadlines[i] > 0 then expireFields(key, {fields[i]}, string.format('%.0f', deadlines[i])) end
end
return {1, due and 1 or 0, deadlines}`)

// HDel is [store.Store.HDel]: HDEL.
func (s *Store) HDel(key string, fields ...string) (int, error) {
	r, err := s.deletingFields(key, fields...).eval(hdelScript, []string{key}, distinct(fields)...)
	return int(r.integer()), err
}

var hdelScript = newQuickScript(frees, `
if #ARGV == 1 then return call('HEXISTS', key, ARGV[1]) == 1 and call('HDEL', key, ARGV[1]) or 0 end`, `
if #ARGV == 0 then call('HLEN', key) end
local living = {}
for i, deadline in ipairs(perField('HPEXPIRETIME', key, ARGV)) do
  if deadline ~= ABSENT_FIELD then living[#living + 1] = ARGV[i] end
end
expireFields(key, living, '1')
return {#living}`)

// HSetIfEqual is [store.Store.HSetIfEqual]: HGET, HSET and HPEXPIRE.
func (s *Store) HSetIfEqual(key, field, old, value string, when expiry.When) (bool, error) {
	r, err := s.changingFields(when, key, field).evalWhen(hsetIfScript, key, when, lastForField, field, old, value)
	return r.flag(), err
}

var hsetIfScript = newScript(writes, `
local field = ARGV[1]
local deadline = fieldDeadline(field)
if deadline == ABSENT_FIELD or call('HGET', key, field) ~= ARGV[2] then return {0} end
setField(field, ARGV[3], ARGV[4], deadline)
return {1}`)

// HDelIfEqual is [store.Store.HDelIfEqual]: HGET and HDEL.
func (s *Store) HDelIfEqual(key, field, value string) (bool, error) {
	r, err := s.deletingFields(key, field).eval(hdelIfScript, []string{key}, field, value)
	return r.flag(), err
}

var hdelIfScript = newScript(frees, `
return {call('HGET', key, ARGV[1]) == ARGV[2] and call('HDEL', key, ARGV[1]) or 0}`)
