package store

import (
	"fmt"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// HSoonest returns the n fields of a hash that expire first, or all if it has
// fewer. They are in order of their own deadlines, with those that have none
// last, and in byte order of their names where that ties. A missing key gives
// none, a string [ErrWrongType], and a negative n [ErrInvalidArgument].
//
// Its cost follows n, and the number of fields that tie with the last, rather than
// the size of the hash.
func (o *ops) HSoonest(key string, n int) ([]Field, error) {
	return o.byDeadline(key, shard.Ranking{Size: n})
}

// HLatest is HSoonest from the other end, in exactly the reverse order: fields
// without a deadline come first. It looks at every field.
func (o *ops) HLatest(key string, n int) ([]Field, error) {
	return o.byDeadline(key, shard.Ranking{Size: n, Latest: true})
}

func (o *ops) byDeadline(key string, ranking shard.Ranking) ([]Field, error) {
	if ranking.Size < 0 {
		return nil, fmt.Errorf("%w: a negative number of fields", ErrInvalidArgument)
	}
	var c call
	defer c.unlock()
	read := o.read
	if o.tx == nil && !ranking.Latest { // the search corrects the index as it goes
		read = o.store.readExclusively
	}
	if err := read(&c, key, TypeHash); err != nil {
		return nil, err
	}
	exists := c.Object() != nil
	if c.CountRead(exists); exists && ranking.Size > 0 {
		c.RankFields(&ranking)
	}
	best := ranking.Best()
	fields := make([]Field, len(best))
	for i, f := range best {
		fields[i] = Field{f.Field, f.Value, c.ttl(f.Deadline)}
	}
	return fields, nil
}

// HGetAllWithTTL is HGetAll with each field's own deadline, in one step.
//
// Redis: HGETALL with HPTTL or HPEXPIRETIME.
func (o *ops) HGetAllWithTTL(key string) (map[string]Item, error) {
	var c call
	defer c.unlock()
	if err := o.read(&c, key, TypeHash); err != nil {
		return nil, err
	}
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
