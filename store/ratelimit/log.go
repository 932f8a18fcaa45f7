package ratelimit

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// requestLog is a client's admitted requests, as one transaction sees them.
//
// It has an entry for each millisecond that admitted something, with the running
// total of all weights so far. What is in the window is then the difference of two
// totals, so nothing is counted one by one, and nothing depends on what has been
// swept. Totals may wrap around, since only their differences are used.
//
// The key is a hash. The field "head" has the newest entries. When those fill a
// page, they move to a field that is named by the page's number, never changes,
// and expires with its last entry. Most calls read the head and the oldest page.
type requestLog struct {
	tx     store.Commands
	key    string
	window int64

	exists      bool
	steppedBack bool  // skew has grown, and must be saved
	now         int64 // the backend's Unix millisecond, plus skew

	// These are stored in the head.
	skew        int64 // how far the backend's clock has stepped back in all
	first, next int64 // the pages from first to next-1 may have entries in the window
	head        page

	oldest page // the page first, once trim has found it
}

// page is consecutive entries. It has none if its field has expired.
type page struct {
	before  int64 // the total before the first entry
	entries []entry
}

type entry struct{ at, total int64 }

const (
	headField   = "head"
	pageEntries = 32
	probes      = 16 // pages that a search reads in one round trip
)

func openLog(tx store.Commands, key string, window int64) (*requestLog, error) {
	clock, err := tx.Time()
	if err != nil {
		return nil, err
	}
	l := &requestLog{tx: tx, key: key, window: window, now: clock.UnixMilli()}
	value, err := tx.HGet(key, headField)
	if errors.Is(err, store.ErrNotFound) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	if l.head, err = decodePage(value, &l.skew, &l.first, &l.next); err != nil || l.first < 0 || l.next < l.first {
		return nil, errDamaged
	}
	l.exists, l.now = true, l.now+l.skew
	if latest := l.head.last().at; latest > l.now {
		l.steppedBack, l.skew, l.now = true, l.skew+latest-l.now, latest
	}
	return l, nil
}

// timeLeft returns the milliseconds until an entry leaves the window.
func (l *requestLog) timeLeft(e entry) int64 { return e.at + l.window - l.now }

// trim forgets what has left the window. It returns the weight of the rest, and
// its oldest entry, which in an empty log is the one that would be added now.
func (l *requestLog) trim() (used int64, oldest entry, err error) {
	inWindow := func(e entry) bool { return l.timeLeft(e) > 0 }
	if l.first, l.oldest, err = l.seek(l.first, inWindow); err != nil {
		return 0, entry{}, err
	}
	if l.first == l.next {
		l.head = l.oldest
	}
	if len(l.oldest.entries) == 0 {
		return 0, entry{at: l.now}, nil
	}
	return l.head.total() - l.oldest.before, l.oldest.entries[0], nil
}

// lastToLeave returns the entry that must leave the window before the weight in it
// is down to room. It follows a trim that found more than that.
func (l *requestLog) lastToLeave(room int64) (_ entry, err error) {
	enough := func(e entry) bool { return l.head.total()-e.total <= room }
	p := l.oldest.from(enough)
	if len(p.entries) == 0 {
		if _, p, err = l.seek(l.first+1, enough); err != nil {
			return entry{}, err
		}
	}
	return p.entries[0], nil // the newest entry is always enough
}

// seek finds the first entry that meets a condition which all later ones meet too.
// It returns the number of its page, which is low or later, and that page from the
// entry on. The head counts as the page next.
func (l *requestLog) seek(low int64, meets func(entry) bool) (int64, page, error) {
	high, found := l.next, l.head.from(meets)
	// The first round reads only two pages, since one of them is nearly always it.
	for step, count := int64(1), 2; low < high; step, count = (high-low)/probes+1, probes {
		var fields []string
		start := low + step - 1
		for n := start; n < high && len(fields) < count; n += step {
			fields = append(fields, strconv.FormatInt(n, 10))
		}
		items, err := l.tx.HMGet(l.key, fields...)
		if err != nil {
			return 0, page{}, err
		}
		for i, item := range items {
			var p page
			if item.Found() {
				if p, err = decodePage(item.Value); err != nil {
					return 0, page{}, err
				}
			}
			n := start + int64(i)*step
			if p = p.from(meets); len(p.entries) > 0 {
				high, found = n, p
				break
			}
			low = n + 1
		}
	}
	return high, found, nil
}

// add logs a weight at a time that is not before the newest entry's.
func (l *requestLog) add(at, weight int64) error {
	added := entry{at, l.head.total() + weight}
	switch n := len(l.head.entries); {
	case n > 0 && l.head.last().at == at:
		l.head.entries = l.head.entries[:n-1]
	case n >= pageEntries:
		if _, err := l.tx.HSet(l.key, strconv.FormatInt(l.next, 10), l.head.encode(), l.endOfHead()); err != nil {
			return err
		}
		l.next, l.head = l.next+1, page{before: l.head.total()}
	}
	l.head.entries = append(l.head.entries, added)
	return nil
}

// save writes the head, which has an entry, and lets the key expire with it.
func (l *requestLog) save() error {
	if _, err := l.tx.HSet(l.key, headField, l.head.encode(l.skew, l.first, l.next), expiry.Never()); err != nil {
		return err
	}
	_, err := l.tx.Expire(l.key, l.endOfHead(), expiry.Always)
	return err
}

func (l *requestLog) endOfHead() expiry.When {
	return expiry.At(time.UnixMilli(l.head.last().at + l.window - l.skew))
}

func (p page) last() entry { return p.entries[len(p.entries)-1] }

func (p page) total() int64 {
	if len(p.entries) == 0 {
		return p.before
	}
	return p.last().total
}

// from returns the page without the entries before the first that meets a condition.
func (p page) from(meets func(entry) bool) page {
	i := slices.IndexFunc(p.entries, meets)
	if i < 0 {
		return page{before: p.total()}
	}
	return page{before: page{p.before, p.entries[:i]}.total(), entries: p.entries[i:]}
}

// encode returns varints: the header, the total before the page, and then for each
// entry what its time and its total add to the last one's.
func (p page) encode(header ...int64) string {
	data := make([]byte, 0, 256)
	for _, n := range header {
		data = binary.AppendVarint(data, n)
	}
	data = binary.AppendVarint(data, p.before)
	last := entry{total: p.before}
	for _, e := range p.entries {
		data = binary.AppendVarint(binary.AppendVarint(data, e.at-last.at), e.total-last.total)
		last = e
	}
	return string(data)
}

// decodePage undoes encode. The page that it returns has an entry.
func decodePage(value string, header ...*int64) (p page, _ error) {
	data, valid := []byte(value), true
	next := func() int64 {
		n, size := binary.Varint(data)
		data, valid = data[max(size, 0):], valid && size > 0
		return n
	}
	for _, n := range header {
		*n = next()
	}
	p.before = next()
	p.entries = make([]entry, 0, min(len(data)/2, pageEntries)+1)
	for last := (entry{total: p.before}); valid && len(data) > 0; {
		elapsed, weight := next(), next()
		valid = valid && weight > 0 && (elapsed > 0 || len(p.entries) == 0)
		last = entry{last.at + elapsed, last.total + weight}
		p.entries = append(p.entries, last)
	}
	if !valid || len(p.entries) == 0 {
		return page{}, errDamaged
	}
	return p, nil
}
