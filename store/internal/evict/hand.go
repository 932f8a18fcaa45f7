package evict

import (
	"iter"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// hand goes round a shard's strings and pages, like that of a clock. Going in
// order, rather than picking keys at random, gives every page the same chance,
// however large its hash. Its holder has the shard exclusively.
type hand struct {
	key  uint32 // the position of the next key
	skip int    // how many keys of that very position it has passed
	page uint32 // the cursor of the next page of that key
}

// lap returns enough steps for a hand to go all the way round.
func lap(s *shard.Shard) int64 { return 2 * (s.Totals.Keys.Load() + s.Totals.Fields.Load()) }

// advance moves past one string or page, and yields its entries.
func (h *hand) advance(s *shard.Shard) iter.Seq2[shard.Entry, page.Use] {
	return func(yield func(shard.Entry, page.Use) bool) {
		at, found := h.seek(s.Table())
		if !found {
			return
		}
		o, _ := s.Table().At(at)
		cursor, next := h.page, uint64(page.End)
		if o.IsHash() {
			next = o.After(cursor)
		}
		if h.page = uint32(next); next == page.End {
			h.skip++
		}
		if !o.IsHash() {
			yield(shard.Entry{Key: o.Key()}, page.StringUse(at))
			return
		}
		for name, use := range o.Uses(at, cursor) {
			if !yield(shard.Entry{Key: o.Key(), Field: name, IsField: true}, use) {
				return
			}
		}
	}
}

// seek returns the index of the key at the hand, or else of the next.
func (h *hand) seek(table *page.Table) (at int, found bool) {
	for range 2 {
		passed := 0
		for at := range table.From(h.key) {
			if _, position := table.At(at); position != h.key {
				*h = hand{key: position}
				return at, true
			}
			if passed++; passed > h.skip {
				return at, true
			}
		}
		*h = hand{}
	}
	return 0, false
}
