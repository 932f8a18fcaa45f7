package page

import (
	"errors"
	"fmt"
	"maps"
	"slices"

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
		switch home := t.home(e.sortKey); {
		case e.sortKey != t.sortKey(config.Hash(key).Position()) || e.sortKey < previous:
			err = errors.New("out of order")
		case home > at || home <= lastEmpty || at == len(t.entries)-1:
			err = errors.New("not in the run from its home")
		case t.shuffle == nil && at-home > maxProbe:
			err = errors.New("too far from its home")
		case (e.object.IsHash() || e.flags&hashFlag != 0) && e != newEntry(e.object, e.sortKey):
			err = errors.New("marked as another kind")
		case e.object.MinDeadline() < t.buckets.minDeadlines[prefix(e.sortKey, t.buckets.depth)]:
			err = errors.New("expires before its bucket's minDeadline")
		default:
			err = e.object.check(config)
		}
		if err != nil {
			return fmt.Errorf("key %q: %w", key, err)
		}
		previous = e.sortKey
	}
	if count != t.count || count > 0 && (t.load() < shrinkLoad || t.load() > growLoad) {
		return fmt.Errorf("table counts %d keys and holds %d in %d homes", t.count, count, t.homes)
	}
	if err := t.checkOrder(); err != nil {
		return err
	}
	minDeadlines := map[uint32]deadline.Time{}
	for i, minDeadline := range t.buckets.minDeadlines {
		minDeadlines[bucketID(uint32(uint64(i)*width(t.buckets.depth)))] = minDeadline
	}
	return checkIndex(&t.buckets.index, minDeadlines)
}

// checkOrder verifies that a scan meets every key, in order of position.
func (t *Table) checkOrder() error {
	var positions []uint32
	for at := range t.From(0) {
		_, position := t.At(at)
		positions = append(positions, position)
	}
	if len(positions) != t.count || !slices.IsSorted(positions) {
		return fmt.Errorf("a scan meets %d keys of %d, or not in order", len(positions), t.count)
	}
	if t.shuffle == nil {
		return nil
	}
	return t.shuffle.positions.check(len(slices.Compact(positions)))
}

func (o *ordered[V]) check(want int) error {
	count := 0
	for c, chunk := range o.chunks {
		if len(chunk) == 0 || len(chunk) >= maxChunk || c > 0 && len(o.chunks[c-1])+len(chunk) <= maxChunk/2 {
			return fmt.Errorf("chunk %d has %d items", c, len(chunk))
		}
		count += len(chunk)
	}
	if count != o.count || count != want {
		return fmt.Errorf("list counts %d items and holds %d, not %d", o.count, count, want)
	}
	return nil
}

func (d *directory) check(fields int) error {
	overflow, unfilled := 0, len(d.entries)
	for first, l := range d.leaves() {
		entries := d.filledBy(first, l.depth)
		if slices.ContainsFunc(entries, func(entry leaf) bool { return entry != l }) {
			return fmt.Errorf("leaf %#x does not fill its entries", first)
		}
		if unfilled -= len(entries); entries == nil {
			overflow++
		}
	}
	for _, entry := range d.entries {
		if entry.page == nil {
			unfilled--
		}
	}
	if unfilled != 0 || len(d.entries) > max(fields, 1) || (overflow == 0) != (d.overflow == nil) {
		return fmt.Errorf("directory has %d entries, %d of them stray, for %d fields and %d leaves in overflow",
			len(d.entries), unfilled, fields, overflow)
	}
	if d.overflow == nil {
		return nil
	}
	return d.overflow.check(overflow)
}

func checkIndex(index *deadline.Index, minDeadlines map[uint32]deadline.Time) error {
	maps.DeleteFunc(minDeadlines, func(_ uint32, minDeadline deadline.Time) bool { return minDeadline == deadline.Never })
	filed := 0
	for id, minDeadline := range index.All() {
		if filed++; minDeadlines[id] != minDeadline {
			return fmt.Errorf("index has %#x under %d, not %d", id, minDeadline, minDeadlines[id])
		}
	}
	if filed != len(minDeadlines) {
		return fmt.Errorf("index has %d items, not %d", filed, len(minDeadlines))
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
	if err := b.directory.check(b.count); err != nil {
		return err
	}
	count, bytes := 0, 0
	minDeadlines := map[uint32]deadline.Time{}
	for first, l := range b.directory.leaves() {
		if err := l.check(first, config); err != nil {
			return err
		}
		count += int(l.count)
		bytes += l.bytes()
		minDeadlines[first] = l.minDeadline
	}
	if _, minDeadline := b.index.Earliest(); minDeadline != b.minDeadline {
		return errors.New("minDeadline differs from the index")
	}
	if count != b.count || bytes != b.leafBytes {
		return fmt.Errorf("counts %d fields and %d bytes, but has %d and %d", b.count, b.leafBytes, count, bytes)
	}
	actual := latest{last: b.latest.last}
	for _, l := range b.directory.leaves() {
		for i := range int(l.count) {
			actual.add(l.deadlineAt(i))
		}
	}
	if actual != b.latest {
		return fmt.Errorf("latest is %v, not %v", b.latest, actual)
	}
	return checkIndex(&b.index, minDeadlines)
}

// check pins no value, so that a store behaves the same whether or not it is checked.
func (l leaf) check(first uint32, config *Config) error {
	used, longBytes := int(l.garbage), 0
	for i, s := range l.loadSlots {
		r := l.record(s)
		name := l.text(r.name())
		hash := config.Hash(name)
		if l.indexOf(name, hash.tag()) != i || start(hash.Position(), l.depth) != first {
			return fmt.Errorf("field %q is misplaced", name)
		}
		if l.count > maxFields && hash.Position() != config.Hash(l.name(l.slots()[0].load())).Position() {
			return fmt.Errorf("page %#x has %d fields", first, l.count)
		}
		if r.deadline() < l.minDeadline {
			return fmt.Errorf("field %q expires before its page's minDeadline", name)
		}
		used += r.size()
		for _, c := range [...]cell{r.name(), r.value()} {
			if c.long {
				longBytes += int(l.long.texts()[c.index()].size)
			}
		}
	}
	if used != int(l.used) || l.room() < 0 || l.long != nil && longBytes != int(l.long.units)*longUnit {
		return fmt.Errorf("page %#x miscounts its bytes", first)
	}
	return nil
}
