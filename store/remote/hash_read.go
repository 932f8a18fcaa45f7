package remote

import (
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
	value, _, err := found(only(s.HMGetEx(key, when, field)))
	return value, err
}

// HGetDel is [store.Store.HGetDel]: HGETDEL.
func (s *Store) HGetDel(key, field string) (string, error) {
	return s.HGetEx(key, field, expiry.After(0))
}

// HMGet is [store.Store.HMGet]: HMGET and HPEXPIRETIME.
func (s *Store) HMGet(key string, fields ...string) ([]store.Item, error) {
	return s.readFields(hmgetScript, key, expiry.Keep(), fields)
}

// HMGetEx is [store.Store.HMGetEx]: HGETEX.
func (s *Store) HMGetEx(key string, when expiry.When, fields ...string) ([]store.Item, error) {
	return s.readFields(hmgetExScript, key, when, fields)
}

// HMGetDel is [store.Store.HMGetDel]: HGETDEL.
func (s *Store) HMGetDel(key string, fields ...string) ([]store.Item, error) {
	return s.HMGetEx(key, expiry.After(0), fields...)
}

func (s *Store) readFields(p *script, key string, when expiry.When, fields []string) ([]store.Item, error) {
	r, err := s.evalWhen(p, key, when, lastForField, fields...)
	if err != nil {
		return nil, err
	}
	return r.items(len(fields)), nil
}

const readFieldsLua = `
local at, reply = resolve(ARGV[1]), {now()}
local missing = open('hash') and ABSENT_FIELD or ABSENT_KEY
for i = 2, #ARGV do
  local deadline = fieldDeadline(ARGV[i])
  reply[2 * i - 2] = deadline or missing
  reply[2 * i - 1] = deadline and call('HGET', key, ARGV[i]) or ''
  if deadline then expireField(ARGV[i], at) end
end
return reply`

var (
	hmgetScript   = newScript(reads, readFieldsLua)
	hmgetExScript = newScript(writes, readFieldsLua)
)

// HExists is [store.Store.HExists]: HEXISTS.
func (s *Store) HExists(key, field string) (bool, error) {
	n, err := s.count(reads, "hexists", key, field)
	return n == 1, err
}

// HStrLen is [store.Store.HStrLen]: HSTRLEN.
func (s *Store) HStrLen(key, field string) (int, error) { return s.count(reads, "hstrlen", key, field) }

// HLen is [store.Store.HLen]: HLEN. For a hash of over 512 fields, Valkey
// counts those that have expired until it has swept them.
func (s *Store) HLen(key string) (int, error) {
	r, err := s.eval(hlenScript, []string{key})
	return int(r.integer()), err
}

var hlenScript = newScript(reads, `
if not open('hash') then return {0} end
local count = call('HLEN', key)
return {count > 512 and count or #call('HKEYS', key)}`)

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

// HScan is [store.Store.HScan]: HSCAN. A field may come more than once.
func (s *Store) HScan(key, pattern string) iter.Seq2[store.Pair, error] {
	return func(yield func(store.Pair, error) bool) {
		for page, err := range s.pages(pattern, "hscan", key) {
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

// Valkey comes back short if it draws too many expired fields, and the draw is
// then made here, from the living ones.
var hrandScript = newScript(reads, `
if not open('hash') then return {} end
local count = tonumber(ARGV[1])
local wanted = count < 0 and -count or math.min(count, call('HLEN', key))
local reply = call('HRANDFIELD', key, ARGV[1], 'WITHVALUES')
if #reply == 2 * wanted then return reply end
local names = call('HKEYS', key)
reply = {}
for i = 1, count < 0 and wanted or math.min(wanted, #names) do
  local pick = math.random(#names)
  reply[2 * i - 1], reply[2 * i] = names[pick], call('HGET', key, names[pick])
  if count > 0 then
    names[pick] = names[#names]
    names[#names] = nil
  end
end
return reply`)
