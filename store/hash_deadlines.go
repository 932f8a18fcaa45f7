package store

import (
	"fmt"

	"github.com/wilt/wilt/store/internal/engine"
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
	read := o.caller.Read
	if !ranking.Latest { // the search corrects the index as it goes
		read = o.caller.ReadExclusively
	}
	k, err := read(key, engine.Hash)
	if err != nil {
		return nil, err
	}
	defer k.Release()
	exists := k.Object() != nil
	if k.CountRead(exists); exists && ranking.Size > 0 {
		k.RankFields(&ranking)
	}
	best := ranking.Best()
	fields := make([]Field, len(best))
	for i, f := range best {
		fields[i] = Field{f.Field, f.Value, k.TTL(f.Deadline)}
	}
	return fields, nil
}

// HGetAllWithTTL is HGetAll with each field's own deadline, in one step.
//
// Redis: HGETALL with HPTTL or HPEXPIRETIME.
func (o *ops) HGetAllWithTTL(key string) (map[string]Item, error) {
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return nil, err
	}
	defer k.Release()
	items := map[string]Item{}
	for next := uint64(0); next < page.End; {
		next = k.Page(uint32(next), func(f page.Field) { items[f.Name] = Item{f.Value, k.TTL(f.Deadline)} })
	}
	k.CountRead(len(items) > 0)
	return items, nil
}
