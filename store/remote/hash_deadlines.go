package remote

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wilt/wilt/store"
)

// HGetAllWithTTL is [store.Store.HGetAllWithTTL]: HGETALL and HPEXPIRETIME.
func (s *Store) HGetAllWithTTL(key string) (map[string]store.Item, error) {
	fields, err := s.allFields(key)
	if err != nil {
		return nil, err
	}
	items := make(map[string]store.Item, len(fields))
	for _, f := range fields {
		items[f.Name] = store.Item{Value: f.Value, TTL: f.TTL}
	}
	return items, nil
}

// HSoonest is [store.Store.HSoonest]. It reads the whole hash.
func (s *Store) HSoonest(key string, n int) ([]store.Field, error) {
	return s.byDeadline(key, n, sooner)
}

// HLatest is [store.Store.HLatest]. It reads the whole hash.
func (s *Store) HLatest(key string, n int) ([]store.Field, error) {
	return s.byDeadline(key, n, func(a, b store.Field) int { return sooner(b, a) })
}

func sooner(a, b store.Field) int {
	// No deadline leaves 0 remaining, which wraps round to the latest.
	return cmp.Or(cmp.Compare(uint64(a.TTL.RemainingMilli()-1), uint64(b.TTL.RemainingMilli()-1)), cmp.Compare(a.Name, b.Name))
}

func (s *Store) byDeadline(key string, n int, order func(a, b store.Field) int) ([]store.Field, error) {
	if n < 0 {
		return nil, fmt.Errorf("%w: a negative number of fields", store.ErrInvalidArgument)
	}
	fields, err := s.allFields(key)
	slices.SortFunc(fields, order)
	return fields[:min(n, len(fields))], err
}

func (s *Store) allFields(key string) (fields []store.Field, err error) {
	r, err := s.eval(allFieldsScript, []string{key})
	for now := r.integer(); r.more(); {
		fields = append(fields, store.Field{Name: r.text(), Value: r.text(), TTL: ttlAt(now, r.integer())})
	}
	return fields, err
}

var allFieldsScript = newScript(reads, `
local reply = {now()}
for _, field in ipairs(call('HKEYS', key)) do
  local deadline, n = fieldDeadline(field), #reply
  if deadline then reply[n + 1], reply[n + 2], reply[n + 3] = field, call('HGET', key, field), deadline end
end
return reply`)
