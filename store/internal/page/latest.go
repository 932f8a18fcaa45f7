package page

import "github.com/wilt/wilt/store/internal/deadline"

// latest is what a big hash knows of its latest deadlines. It often settles
// whether the hash is alive, which otherwise takes a search of what has expired.
type latest struct {
	persistent int           // fields with no deadline
	last       deadline.Time // an upper bound on the deadlines of the others
	atLast     int           // fields whose deadline is exactly that
}

func (h *latest) add(until deadline.Time) {
	if until != deadline.Never && until > h.last {
		h.last, h.atLast = until, 0
	}
	h.count(until, 1)
}

func (h *latest) remove(until deadline.Time) { h.count(until, -1) }

func (h *latest) count(until deadline.Time, fields int) {
	switch until {
	case deadline.Never:
		h.persistent += fields
	case h.last:
		h.atLast += fields
	}
}

// KnownAlive returns a lower bound on the fields whose own deadlines are after
// now, without a look at any.
func (o *Object) KnownAlive(now deadline.Time) int {
	if o.kind() != kindBig {
		return 0
	}
	h := o.asBig().latest
	if h.last > now {
		return h.persistent + h.atLast
	}
	return h.persistent
}

// KnownExpired reports whether every field is known to have expired by cutoff, without a
// look at any.
func (o *Object) KnownExpired(cutoff deadline.Time) bool {
	return o.kind() == kindBig && o.asBig().latest.persistent == 0 && o.asBig().latest.last <= cutoff
}
