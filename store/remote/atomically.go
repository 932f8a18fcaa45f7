package remote

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const maxAttempts = 64

// Atomically is [store.Backend.Atomically]. It reads the keys, runs fn on a
// copy, and writes the result if the keys are still as they were.
func (s *Store) Atomically(keys []string, fn func(tx store.Commands) error) error {
	if fn == nil {
		return fmt.Errorf("%w: nil function", store.ErrInvalidArgument)
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	for n := range maxAttempts {
		if done, err := s.attempt(keys, fn); done || err != nil {
			return err
		}
		time.Sleep(rand.N(time.Millisecond << min(n, 6)))
	}
	return store.ErrConflict
}

type instant int64

func (i instant) Now() time.Time { return time.UnixMilli(int64(i)) }

func (s *Store) attempt(keys []string, fn func(store.Commands) error) (done bool, _ error) {
	r, err := s.eval(beginScript, keys)
	if err != nil {
		return false, err
	}
	now := r.integer()
	before := r.words
	scratch, err := store.New(store.Options{Clock: instant(now), ManualSweep: true})
	if err != nil {
		return false, err
	}
	defer scratch.Close()
	for _, key := range keys {
		when := ttlAt(now, r.integer()).When()
		if value, count := r.text(), r.integer(); count == 0 {
			_ = scratch.Set(key, value, when)
		} else {
			for range count {
				_, _ = scratch.HSet(key, r.text(), r.text(), ttlAt(now, r.integer()).When())
			}
			_, _ = scratch.Expire(key, when, expiry.Always)
		}
	}
	if err := scratch.Atomically(keys, fn); err != nil {
		return false, err
	}
	args := append([]string{strconv.Itoa(len(before))}, before...)
	encode := func(ttl expiry.TTL) string {
		when, _ := encodeWhen(ttl.When(), lastForKey)
		return when
	}
	for _, key := range keys {
		ttl, _ := scratch.TTL(key)
		value, _ := scratch.Get(key)
		items, _ := scratch.HGetAllWithTTL(key)
		args = append(args, encode(ttl), value, strconv.Itoa(len(items)))
		for name, item := range items {
			args = append(args, name, item.Value, encode(item.TTL))
		}
	}
	r, err = s.eval(commitScript, keys, args...)
	return r.flag(), err
}

const dumpLua = `
local dump = {}
local function add(word) dump[#dump + 1] = type(word) == 'number' and string.format('%.0f', word) or word end
for _, name in ipairs(KEYS) do
  key = name
  local found, fields = kind(key), {}
  add(found == 'none' and ABSENT_KEY or math.min(call('PEXPIRETIME', key), INEXACT))
  add(found == 'string' and call('GET', key) or '')
  if found ~= 'none' and found ~= 'string' then
    for _, field in ipairs(call('HKEYS', key)) do
      if fieldDeadline(field) then fields[#fields + 1] = field end
    end
  end
  table.sort(fields)
  add(#fields)
  for _, field in ipairs(fields) do
    add(field)
    add(call('HGET', key, field))
    add(fieldDeadline(field))
  end
end
`

var beginScript = newScript(reads, dumpLua+`
table.insert(dump, 1, now())
return dump`)

var commitScript = newScript(writes, dumpLua+`
if #dump ~= tonumber(ARGV[1]) then return {0} end
for i, word in ipairs(dump) do
  if word ~= ARGV[i + 1] then return {0} end
end
local i = #dump + 2
for _, name in ipairs(KEYS) do
  key = name
  local at, value, count = ARGV[i], ARGV[i + 1], tonumber(ARGV[i + 2])
  i = i + 3
  call('UNLINK', key)
  if count == 0 then setString(key, value, at) end
  for _ = 1, count do
    setField(ARGV[i], ARGV[i + 1], ARGV[i + 2])
    i = i + 3
  end
  expireKey(at)
end
return {1}`)
