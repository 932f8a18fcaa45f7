package remote

import (
	"fmt"
	"math"

	"github.com/wilt/wilt/store"
)

// HGetAllWithTTL is [store.Store.HGetAllWithTTL]: HKEYS, HMGET and HPEXPIRETIME.
func (s *Store) HGetAllWithTTL(key string) (map[string]store.Item, error) {
	r, err := s.eval(allFieldsScript, []string{key})
	if err != nil {
		return nil, err
	}
	return itemsOf(r.livingFields(r.integer())), nil
}

var allFieldsScript = newScript(reads, `return {now(), describe(key, call('HKEYS', key))}`)

func itemsOf(fields []store.Field) map[string]store.Item {
	items := make(map[string]store.Item, len(fields))
	for _, f := range fields {
		items[f.Name] = store.Item{Value: f.Value, TTL: f.TTL}
	}
	return items
}

// edge is an end of a hash's fields in order of deadline.
type edge string

const (
	soonest edge = "soonest"
	latest  edge = "latest"
)

// HSoonest is [store.Store.HSoonest]. Only n fields travel, but the server has
// no index to ask, and looks at the deadline of every field.
func (s *Store) HSoonest(key string, n int) ([]store.Field, error) {
	return s.fromEdge(key, soonest, n)
}

// HLatest is [store.Store.HLatest], at the cost of [Store.HSoonest].
func (s *Store) HLatest(key string, n int) ([]store.Field, error) { return s.fromEdge(key, latest, n) }

func (s *Store) fromEdge(key string, e edge, n int) ([]store.Field, error) {
	if n < 0 {
		return nil, fmt.Errorf("%w: a negative number of fields", store.ErrInvalidArgument)
	}
	r, err := s.eval(edgeScript, []string{key}, string(e), decimal(int64(min(n, math.MaxInt32))))
	if err != nil {
		return nil, err
	}
	return r.fields(r.integer()), nil
}

var edgeScript = newScript(reads, `return {now(), describe(key, edgeFields(key, ARGV[1], tonumber(ARGV[2])))}`)
