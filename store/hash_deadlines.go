package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wilt/wilt/store/internal/page"
)

// HSoonest returns the n fields of a hash that expire first, or all if it has
// fewer. They are in order of their own deadlines, with those that have none
// last, and in byte order of their names where that ties. A missing key gives
// none, a string [ErrWrongType], and a negative n [ErrInvalidArgument].
func (o *ops) HSoonest(key string, n int) ([]Field, error) { return o.byDeadline(key, n, soonerField) }

// HLatest is HSoonest from the other end, in exactly the reverse order: fields
// without a deadline come first.
func (o *ops) HLatest(key string, n int) ([]Field, error) {
	return o.byDeadline(key, n, func(a, b page.Field) int { return soonerField(b, a) })
}

func soonerField(a, b page.Field) int {
	return cmp.Or(cmp.Compare(a.Deadline, b.Deadline), cmp.Compare(a.Name, b.Name))
}

func (o *ops) byDeadline(key string, n int, order func(a, b page.Field) int) ([]Field, error) {
	if n < 0 {
		return nil, fmt.Errorf("%w: a negative number of fields", ErrInvalidArgument)
	}
	var c call
	if err := o.read(&c, key, TypeHash); err != nil {
		return nil, err
	}
	defer o.release(&c)
	all := c.liveFields()
	slices.SortFunc(all, order)
	fields := make([]Field, min(n, len(all)))
	for i := range fields {
		fields[i] = Field{all[i].Name, all[i].Value, c.ttl(all[i].Deadline)}
	}
	return fields, nil
}

// HGetAllWithTTL is HGetAll with each field's own deadline, in one step.
//
// Redis: HGETALL with HPTTL or HPEXPIRETIME.
func (o *ops) HGetAllWithTTL(key string) (map[string]Item, error) {
	var c call
	if err := o.read(&c, key, TypeHash); err != nil {
		return nil, err
	}
	defer o.release(&c)
	all := c.liveFields()
	items := make(map[string]Item, len(all))
	for _, f := range all {
		items[f.Name] = Item{f.Value, c.ttl(f.Deadline)}
	}
	return items, nil
}

// liveFields reads the whole hash, and counts the hit or the miss.
func (c *call) liveFields() (all []page.Field) {
	for next := uint64(0); next < page.End; {
		next = c.Page(uint32(next), func(f page.Field) { all = append(all, f) })
	}
	c.CountRead(len(all) > 0)
	return all
}
