package remote

import (
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Time is [store.Store.Time]: TIME, of any one server in a cluster.
func (s *Store) Time() (time.Time, error) {
	cmd := redis.NewTimeCmd(s.ctx, "time")
	if err := s.send(reads, cmd); err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(cmd.Val().UnixMilli()), nil
}

// Expire is [store.Store.Expire]: PEXPIREAT.
func (s *Store) Expire(key string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	if err := cond.Err(); err != nil {
		return expiry.NoKey, err
	}
	r, err := s.changing(when, key).evalWhen(expireScript, key, when, lastForKey, cond.String())
	return r.result(), err
}

// The server compares two real deadlines itself, as doubles cannot.
var expireScript = newQuickScript(frees, `
local ttl = ARGV[1] == 'Always' and ARGV[2]:match('^%+(.*)')
if ttl and call('TYPE', key).ok == 'string' then
  call('PEXPIRE', key, ttl)
  return 4 -- UPDATED
end`, `
local cond, when = ARGV[1], ARGV[2]
if kind(key) == 'none' then return {NO_KEY} end
if when == 'never' or when == 'keep' then
  if not isMet(cond, call('PEXPIRETIME', key), when) then return {NOT_MET} end
  if when == 'never' then call('PERSIST', key) end
  return {UPDATED}
end
local result = isDue(when) and DELETED or UPDATED
local command = {ttlOf(when) and 'PEXPIRE' or 'PEXPIREAT', key, ttlOf(when) or when}
for word in cond:gmatch('%u%u') do command[#command + 1] = word end
return {call(unpack(command)) == 1 and result or NOT_MET}`)

// TTL is [store.Store.TTL]: PEXPIRETIME.
func (s *Store) TTL(key string) (expiry.TTL, error) {
	item, err := only(s.readKeys(ttlScript, key))
	return item.TTL, err
}

var ttlScript = newScript(reads, `
return {now(), kind(key) == 'none' and ABSENT_KEY or keyDeadline(key)}`)

// Persist is [store.Store.Persist]: PERSIST.
func (s *Store) Persist(key string) (expiry.Result, error) {
	r, err := s.eval(persistScript, []string{key})
	return r.result(), err
}

var persistScript = newScript(frees, `
if kind(key) == 'none' then return {NO_KEY} end
return {call('PERSIST', key) == 1 and UPDATED or NO_DEADLINE}`)

// readKeys runs a script that answers with the time, then a deadline and a
// value for each key. If a deadline is too late for a script to report, it
// runs again in a transaction that asks for the deadlines outside the script.
func (s *Store) readKeys(p *script, keys ...string) ([]store.Item, error) {
	r, err := s.eval(p, keys)
	if err != nil {
		return nil, err
	}
	items := r.items(len(keys))
	if !slices.ContainsFunc(items, func(item store.Item) bool { return isRounded(item.TTL) }) {
		return items, nil
	}

	cmd, deadlines := s.bySource(p, keys, nil), make([]*redis.Cmd, len(keys))
	err = s.insist(func() error {
		tx := s.client.TxPipeline()
		_ = tx.Process(s.ctx, cmd) // only queues it
		for i, key := range keys {
			deadlines[i] = tx.Do(s.ctx, "pexpiretime", key)
		}
		_, err := tx.Exec(s.ctx)
		return err
	})
	if err != nil {
		return nil, s.translate(err)
	}
	items = new(reply).flatten(cmd.Val()).items(len(keys))
	for i, item := range items {
		if isRounded(item.TTL) {
			deadline, err := deadlines[i].Int64()
			if err != nil {
				return nil, s.translate(err)
			}
			items[i].TTL = ttlAt(inexact-item.TTL.RemainingMilli(), deadline)
		}
	}
	return items, nil
}

func isRounded(ttl expiry.TTL) bool {
	deadline, _ := ttl.When().AbsoluteMilli()
	return deadline == inexact
}

// items reads the time, then n deadlines, each with a value.
func (r *reply) items(n int) []store.Item {
	now := r.integer()
	return each(n, func() store.Item {
		ttl := ttlAt(now, r.integer())
		return store.Item{Value: r.text(), TTL: ttl}
	})
}

// HExpire is [store.Store.HExpire]: HPEXPIREAT.
func (s *Store) HExpire(key, field string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	return only(s.HMExpire(key, when, cond, field))
}

// HMExpire is [store.Store.HMExpire]: HPEXPIREAT.
func (s *Store) HMExpire(key string, when expiry.When, cond expiry.Cond, fields ...string) ([]expiry.Result, error) {
	if err := cond.Err(); err != nil {
		return nil, err
	}
	r, err := s.changingFields(when, key, fields...).evalWhen(hexpireScript, key, when, lastForField, append(slices.Clip(fields), cond.String())...)
	if err != nil {
		return nil, err
	}
	return each(len(fields), r.result), nil
}

var hexpireScript = newQuickScript(frees, `
local ttl = #ARGV == 3 and ARGV[2] == 'Always' and ARGV[3]:match('^%+(.*)')
if ttl and call('HEXISTS', key, ARGV[1]) == 1 then
  call('HPEXPIRE', key, ttl, 'FIELDS', '1', ARGV[1])
  return 4 -- UPDATED
end`, `
local when, cond = table.remove(ARGV), table.remove(ARGV)
local deadlines, due = perField('HPEXPIRETIME', key, ARGV), isDue(when)
local missing, reply, chosen, seen = isThere(deadlines) and NO_FIELD or NO_KEY, {}, {}, {}
for i, field in ipairs(ARGV) do
  local deadline = deadlines[i]
  if seen[field] then deadline = due and ABSENT_FIELD or resolve(when, deadline) end
  if deadline == ABSENT_FIELD then
    reply[i] = missing
  elseif not isMet(cond, deadline, when) then
    reply[i] = NOT_MET
  else
    reply[i] = due and DELETED or UPDATED
    if not seen[field] then seen[field], chosen[#chosen + 1] = true, field end
  end
end
expireFields(key, chosen, when)
return reply`)

// HTTL is [store.Store.HTTL]: HPEXPIRETIME.
func (s *Store) HTTL(key, field string) (expiry.TTL, error) { return only(s.HMTTL(key, field)) }

// HMTTL is [store.Store.HMTTL]: HPEXPIRETIME.
func (s *Store) HMTTL(key string, fields ...string) ([]expiry.TTL, error) {
	r, err := s.eval(httlScript, []string{key}, fields...)
	if err != nil {
		return nil, err
	}
	return r.fieldTTLs(len(fields)), nil
}

var httlScript = newQuickScript(reads, `
local deadline = #ARGV == 1 and call('HPEXPIRETIME', key, 'FIELDS', '1', ARGV[1])[1]
if deadline and deadline ~= -2 then return {deadline - call('HPTTL', key, 'FIELDS', '1', ARGV[1])[1], 1, deadline} end`, `
local deadlines = perField('HPEXPIRETIME', key, ARGV)
return {now(), isThere(deadlines) and 1 or 0, deadlines}`)

// fieldTTLs reads the time, whether the hash exists, and n deadlines.
func (r *reply) fieldTTLs(n int) []expiry.TTL {
	now, exists := r.integer(), r.flag()
	return each(n, func() expiry.TTL {
		if at := r.integer(); exists {
			return ttlAt(now, at)
		}
		return expiry.TTLWithout(expiry.NoKey)
	})
}

// HPersist is [store.Store.HPersist]: HPERSIST.
func (s *Store) HPersist(key, field string) (expiry.Result, error) {
	return only(s.HMPersist(key, field))
}

// HMPersist is [store.Store.HMPersist]: HPERSIST.
func (s *Store) HMPersist(key string, fields ...string) ([]expiry.Result, error) {
	results, err := s.HMExpire(key, expiry.Never(), expiry.XX, fields...)
	for i, result := range results {
		if result == expiry.NotMet {
			results[i] = expiry.NoDeadline
		}
	}
	return results, err
}
