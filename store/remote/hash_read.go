package remote

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// HGet is [store.Store.HGet]: HGET.
func (s *Store) HGet(key, field string) (string, error) { return s.text(reads, "hget", key, field) }

// HGetWithTTL is [store.Store.HGetWithTTL]: HGET and HPEXPIRETIME.
func (s *Store) HGetWithTTL(key, field string) (string, expiry.TTL, error) {
	return found(only(s.HMGet(key, field)))
}

// HGetEx is [store.Store.HGetEx]: HGETEX.
func (s *Store) HGetEx(key, field string, when expiry.When) (string, error) {
	s = s.changingFields(when, key, field)
	if ttl, _ := when.RelativeMilli(); 0 < ttl && ttl < distant {
		cmd := redis.NewSliceCmd(s.ctx, "hgetex", key, "px", ttl, "fields", 1, field)
		switch err := s.send(frees, cmd); {
		case errors.Is(err, store.ErrFull), redis.HasErrorPrefix(err, "unknown command"), redis.HasErrorPrefix(err, "NOPERM"):
			// The script does without HGETEX.
		case err != nil:
			return "", err
		case cmd.Val()[0] == nil:
			return "", store.ErrNotFound
		default:
			return new(reply).flatten(cmd.Val()).text(), nil
		}
	}
	r, err := s.evalWhen(hgetExScript, key, when, lastForField, field)
	if err == nil && !r.more() {
		err = store.ErrNotFound
	}
	return r.text(), err
}

var hgetExScript = newScript(frees, `
if fieldDeadline(ARGV[1]) == ABSENT_FIELD then return {} end
expireFields(key, {ARGV[1]}, ARGV[2])
return {call('HGET', key, ARGV[1])}`)

// HGetDel is [store.Store.HGetDel]: HGETDEL.
func (s *Store) HGetDel(key, field string) (string, error) {
	return s.HGetEx(key, field, expiry.After(0))
}

// HMGet is [store.Store.HMGet]: HMGET and HPEXPIRETIME.
func (s *Store) HMGet(key string, fields ...string) ([]store.Item, error) {
	r, err := s.eval(hmgetScript, []string{key}, fields...)
	if err != nil {
		return nil, err
	}
	return r.fieldItems(len(fields)), nil
}

var hmgetScript = newScript(reads, `
local deadlines = perField('HPEXPIRETIME', key, ARGV)
return {now(), isThere(deadlines) and 1 or 0, deadlines, perField('HMGET', key, ARGV)}`)

// fieldItems reads n TTLs, and then their values.
func (r *reply) fieldItems(n int) []store.Item {
	items := make([]store.Item, n)
	for i, ttl := range r.fieldTTLs(n) {
		if items[i] = (store.Item{Value: r.text(), TTL: ttl}); !ttl.Exists() {
			items[i].Value = ""
		}
	}
	return items
}

// HMGetEx is [store.Store.HMGetEx]: HGETEX.
func (s *Store) HMGetEx(key string, when expiry.When, fields ...string) ([]store.Item, error) {
	r, err := s.changingFields(when, key, fields...).evalWhen(hmgetExScript, key, when, lastForField, fields...)
	if err != nil {
		return nil, err
	}
	return r.fieldItems(len(fields)), nil
}

var hmgetExScript = newScript(frees, `
local when = table.remove(ARGV)
local deadlines, chosen, seen = perField('HPEXPIRETIME', key, ARGV), {}, {}
for i, field in ipairs(ARGV) do
  if seen[field] then
    deadlines[i] = isDue(when) and ABSENT_FIELD or resolve(when, deadlines[i])
  elseif deadlines[i] ~= ABSENT_FIELD then
    seen[field], chosen[#chosen + 1] = true, field
  end
end
expireFields(key, chosen, when)
return {now(), isThere(deadlines) and 1 or 0, deadlines, perField('HMGET', key, ARGV)}`)

// HMGetDel is [store.Store.HMGetDel]: HGETDEL.
func (s *Store) HMGetDel(key string, fields ...string) ([]store.Item, error) {
	return s.HMGetEx(key, expiry.After(0), fields...)
}

// HExists is [store.Store.HExists]: HEXISTS.
func (s *Store) HExists(key, field string) (bool, error) {
	n, err := s.count(reads, "hexists", key, field)
	return n == 1, err
}

// HStrLen is [store.Store.HStrLen]: HSTRLEN.
func (s *Store) HStrLen(key, field string) (int, error) { return s.count(reads, "hstrlen", key, field) }

// HLen is [store.Store.HLen]. The server's own HLEN counts expired fields, so a
// master of Redis is made to sweep a large hash first. Valkey and replicas cannot
// be, and there the call takes a time that grows with the hash.
func (s *Store) HLen(key string) (int, error) {
	r, err := s.eval(smallLenScript, []string{key})
	if err == nil && !r.more() {
		r, err = s.evalCounting(sweptLenScript, listedLenScript, []string{key})
	}
	return int(r.integer()), err
}

var (
	smallLenScript  = newScript(reads, `return call('HLEN', key) <= LISTED and countFields(key) or {}`)
	sweptLenScript  = newScript(frees, `return countFields(key)`)
	listedLenScript = newScript(reads, `return countFields(key)`)
)

// evalCounting runs a script that counts fields. That is quicker if it may write, so
// the one that only reads is for a server that refuses the other.
func (s *Store) evalCounting(sweeping, listing *script, keys []string, args ...string) (*reply, error) {
	if r, err := s.withoutRetries().eval(sweeping, keys, args...); !isPassing(err) {
		return r, err
	}
	return s.eval(listing, keys, args...)
}

// HGetAll is [store.Store.HGetAll]: HGETALL.
func (s *Store) HGetAll(key string) (map[string]string, error) {
	cmd := redis.NewMapStringStringCmd(s.ctx, "hgetall", key)
	if err := s.send(reads, cmd); err != nil {
		return nil, err
	}
	return cmd.Val(), nil
}

// HKeys is [store.Store.HKeys]: HKEYS, in the server's order.
func (s *Store) HKeys(key string) ([]string, error) { return s.list("hkeys", key) }

// HVals is [store.Store.HVals]: HVALS, in the server's order.
func (s *Store) HVals(key string) ([]string, error) { return s.list("hvals", key) }

// HScan is [store.Store.HScan]: HSCAN. A field may come more than once: the scan
// begins again if the hash moves to another server meanwhile.
func (s *Store) HScan(key, pattern string) iter.Seq2[store.Pair, error] {
	return func(yield func(store.Pair, error) bool) {
		for page, err := range s.pages(pattern, key) {
			if err != nil {
				yield(store.Pair{}, err)
				return
			}
			for r := (reply{page}); r.more(); {
				if !yield(r.pair(), nil) {
					return
				}
			}
		}
	}
}

func (r *reply) pair() store.Pair { return store.Pair{Name: r.text(), Value: r.text()} }

// HRandFields is [store.Store.HRandFields]: HRANDFIELD WITHVALUES.
func (s *Store) HRandFields(key string, count int) ([]store.Pair, error) {
	if count < -store.MaxSample {
		return nil, fmt.Errorf("%w: count %d", store.ErrTooLarge, count)
	}
	r, err := s.eval(hrandScript, []string{key}, decimal(int64(min(count, math.MaxInt32))))
	if err != nil {
		return nil, err
	}
	return each(len(r.words)/2, r.pair), nil
}

// Valkey comes back short if it draws too many expired fields, and a replica of
// Redis returns them. The draw is then made here, from the living ones.
var hrandScript = newScript(reads, `
local count, drawn = tonumber(ARGV[1]), {}
local reply = call('HRANDFIELD', key, ARGV[1], 'WITHVALUES')
local wanted = count < 0 and -count or math.min(count, call('HLEN', key))
for i = 1, #reply / 2 do drawn[i] = reply[2 * i - 1] end
local good = #drawn == wanted
for _, deadline in ipairs(perField('HPEXPIRETIME', key, drawn)) do good = good and deadline ~= ABSENT_FIELD end
if good then return reply end
local names = call('HKEYS', key)
reply = {}
for i = 1, (count < 0 and #names > 0) and wanted or math.min(wanted, #names) do
  local pick = math.random(#names)
  reply[2 * i - 1], reply[2 * i] = names[pick], call('HGET', key, names[pick])
  if count > 0 then
    names[pick] = names[#names]
    names[#names] = nil
  end
end
return reply`)
