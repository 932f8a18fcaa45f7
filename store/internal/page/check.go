package page

import (
	"errors"
	"fmt"
	"maps"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Check verifies every invariant of the table and its objects, for tests.
func (t *Table) Check(config *Config) error {
	count, previous, lastEmpty := 0, uint32(0), -1
	for at, e := range t.entries {
		if e.object == nil {
			lastEmpty = at
			continue
		}
		count++
		key := e.object.Key()
		var err error
		switch home := t.home(e.position); {
		case e.position != config.Hash(key).Position() || e.position < previous:
			err = errors.New("out of order")
		case home > at || home <= lastEmpty || at == len(t.entries)-1:
			err = errors.New("not in the run from its home")
		case e.object.Due() < t.zones.dues[prefix(e.position, t.zones.depth)]:
			err = errors.New("due before its zone")
		default:
			err = e.object.check(config)
		}
		if err != nil {
			return fmt.Errorf("key %q: %w", key, err)
		}
		previous = e.position
	}
	if count != t.count || count > 0 && (t.load() < shrinkLoad || t.load() > growLoad) {
		return fmt.Errorf("table counts %d keys and holds %d in %d homes", t.count, count, t.homes)
	}
	dues := map[uint32]deadline.Time{}
	for i, due := range t.zones.dues {
		dues[uint32(uint64(i)*width(t.zones.depth))] = due
	}
	return checkIndex(&t.zones.index, dues)
}

func checkIndex(index *deadline.Index, dues map[uint32]deadline.Time) error {
	maps.DeleteFunc(dues, func(_ uint32, due deadline.Time) bool { return due == deadline.Never })
	filed := 0
	for id, due := range index.All() {
		if filed++; dues[id] != due {
			return fmt.Errorf("index files %#x under %d, not %d", id, due, dues[id])
		}
	}
	if filed != len(dues) {
		return fmt.Errorf("index has %d items, not %d", filed, len(dues))
	}
	return nil
}

func (o *Object) check(config *Config) error {
	switch {
	case !o.IsHash():
		return nil
	case o.Len() == 0:
		return errors.New("empty hash")
	case o.kind() == kindSmall:
		return leaf{page: o.asPage()}.check(0, config)
	default:
		return o.asBig().check(config)
	}
}

func (b *big) check(config *Config) error {
	count, deepest, bytes := 0, 0, 0
	dues := map[uint32]deadline.Time{}
	for first, l := range b.leaves() {
		if err := l.check(first, config); err != nil {
			return err
		}
		for _, entry := range b.entries(first, l.depth) {
			if entry != l {
				return fmt.Errorf("leaf %#x does not fill its entries", first)
			}
		}
		count += int(l.count)
		bytes += l.bytes()
		dues[first] = l.due
		if l.depth == b.depth {
			deepest++
		}
	}
	if _, due := b.index.Earliest(); due != b.due {
		return errors.New("due differs from the index")
	}
	if count != b.count || deepest != b.deepest || deepest == 0 || bytes != b.leafBytes {
		return fmt.Errorf("counts %d fields, %d deepest leaves and %d bytes, but has %d, %d and %d",
			b.count, b.deepest, b.leafBytes, count, deepest, bytes)
	}
	actual := horizon{last: b.horizon.last}
	for f := range b.Fields() {
		actual.add(f.Deadline)
	}
	if actual != b.horizon {
		return fmt.Errorf("horizon is %v, not %v", b.horizon, actual)
	}
	return checkIndex(&b.index, dues)
}

func (l leaf) check(first uint32, config *Config) error {
	used, longBytes := int(l.garbage), 0
	for i, s := range l.slots() {
		f, r := l.field(s), l.record(s)
		hash := config.Hash(f.Name)
		if found, _ := l.find(f.Name, hash.tag()); found != i || start(hash.Position(), l.depth) != first {
			return fmt.Errorf("field %q is misplaced", f.Name)
		}
		if f.Deadline < l.due {
			return fmt.Errorf("field %q is due before its page", f.Name)
		}
		used += l.footprint(r)
		for _, c := range [...]cell{r.name(), r.value()} {
			if c.long {
				longBytes += cap(l.long.texts[c.index()])
			}
		}
	}
	if used != int(l.used) || l.room() < 0 || l.long != nil && longBytes != l.long.bytes {
		return fmt.Errorf("page %#x miscounts its bytes", first)
	}
	return nil
}
