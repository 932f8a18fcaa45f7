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
	r, err := s.evalWhen(expireScript, key, when, lastForKey, cond.String())
	return r.result(), err
}

// The server compares two real deadlines itself, as doubles cannot.
var expireScript = newScript(writes, `
local at, cond = resolve(ARGV[1]), ARGV[2]
if kind(key) == 'none' then return {NO_KEY} end
if at == 'never' or at == 'keep' then
  if not isMet(cond, call('PEXPIRETIME', key), at) then return {NOT_MET} end
  expireKey(at)
  return {UPDATED}
end
local command = {'PEXPIREAT', key, at}
for word in cond:gmatch('%u%u') do command[#command + 1] = word end
if call(unpack(command)) == 0 then return {NOT_MET} end
return {isDue(at) and DELETED or UPDATED}`)

// TTL is [store.Store.TTL]: PEXPIRETIME.
func (s *Store) TTL(key string) (expiry.TTL, error) {
	item, err := only(s.readKeys(ttlScript, key))
	return item.TTL, err
}

var ttlScript = newScript(reads, `
return {now(), kind(key) == 'none' and ABSENT_KEY or math.min(call('PEXPIRETIME', key), INEXACT), ''}`)

// Persist is [store.Store.Persist]: PERSIST.
func (s *Store) Persist(key string) (expiry.Result, error) {
	r, err := s.eval(persistScript, []string{key})
	return r.result(), err
}

var persistScript = newScript(writes, `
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
	if !slices.ContainsFunc(items, isRounded) {
		return items, nil
	}

	tx, cmd := s.client.TxPipeline(), s.bySource(p, keys, nil)
	_ = tx.Process(s.ctx, cmd) // only queues it
	deadlines := make([]*redis.Cmd, len(keys))
	for i, key := range keys {
		deadlines[i] = tx.Do(s.ctx, "pexpiretime", key)
	}
	if _, err := tx.Exec(s.ctx); err != nil {
		return nil, s.translate(err)
	}
	items = (&reply{cmd.Val()}).items(len(keys))
	for i, item := range items {
		if isRounded(item) {
			deadline, err := deadlines[i].Int64()
			if err != nil {
				return nil, s.translate(err)
			}
			items[i].TTL = ttlAt(inexact-item.TTL.RemainingMilli(), deadline)
		}
	}
	return items, nil
}

func isRounded(item store.Item) bool {
	deadline, _ := item.TTL.When().AbsoluteMilli()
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
	r, err := s.evalWhen(hexpireScript, key, when, lastForField, append([]string{cond.String()}, fields...)...)
	if err != nil {
		return nil, err
	}
	return each(len(fields), r.result), nil
}

var hexpireScript = newScript(writes, `
local at, cond, reply = resolve(ARGV[1]), ARGV[2], {}
local missing = open('hash') and NO_FIELD or NO_KEY
for i = 3, #ARGV do
  local deadline = fieldDeadline(ARGV[i])
  if not deadline then
    reply[i - 2] = missing
  elseif not isMet(cond, deadline, at) then
    reply[i - 2] = NOT_MET
  else
    expireField(ARGV[i], at)
    reply[i - 2] = isDue(at) and DELETED or UPDATED
  end
end
return reply`)

// HTTL is [store.Store.HTTL]: HPEXPIRETIME.
func (s *Store) HTTL(key, field string) (expiry.TTL, error) { return only(s.HMTTL(key, field)) }

// HMTTL is [store.Store.HMTTL]: HPEXPIRETIME.
func (s *Store) HMTTL(key string, fields ...string) ([]expiry.TTL, error) {
	r, err := s.eval(httlScript, []string{key}, fields...)
	if err != nil {
		return nil, err
	}
	now := r.integer()
	return each(len(fields), func() expiry.TTL { return ttlAt(now, r.integer()) }), nil
}

var httlScript = newScript(reads, `
local missing, reply = open('hash') and ABSENT_FIELD or ABSENT_KEY, {now()}
for i, field in ipairs(ARGV) do reply[i + 1] = fieldDeadline(field) or missing end
return reply`)

// HPersist is [store.Store.HPersist]: HPERSIST.
func (s *Store) HPersist(key, field string) (expiry.Result, error) {
	return only(s.HMPersist(key, field))
}

// HMPersist is [store.Store.HMPersist]: HPERSIST.
func (s *Store) HMPersist(key string, fields ...string) ([]expiry.Result, error) {
	r, err := s.eval(hpersistScript, []string{key}, fields...)
	if err != nil {
		return nil, err
	}
	return each(len(fields), r.result), nil
}

var hpersistScript = newScript(writes, `
local missing, reply = open('hash') and NO_FIELD or NO_KEY, {}
for i, field in ipairs(ARGV) do
  local deadline = fieldDeadline(field)
  if not deadline then
    reply[i] = missing
  elseif deadline == FOREVER then
    reply[i] = NO_DEADLINE
  else
    expireField(field, 'never')
    reply[i] = UPDATED
  end
end
return reply`)
