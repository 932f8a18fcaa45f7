package page

import "github.com/wilt/wilt/store/internal/deadline"

// horizon is what a big hash knows of its latest deadlines. It often settles
// whether the hash is alive, which otherwise takes a search of what is due.
type horizon struct {
	lasting int           // fields with no deadline
	last    deadline.Time // an upper bound on the deadlines of the others
	atLast  int           // fields whose deadline is exactly that
}

func (h *horizon) add(until deadline.Time) {
	if until != deadline.Never && until > h.last {
		h.last, h.atLast = until, 0
	}
	h.tally(until, 1)
}

func (h *horizon) remove(until deadline.Time) { h.tally(until, -1) }

func (h *horizon) tally(until deadline.Time, fields int) {
	switch until {
	case deadline.Never:
		h.lasting += fields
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
	h := o.asBig().horizon
	if h.last > now {
		return h.lasting + h.atLast
	}
	return h.lasting
}

// KnownExpired reports whether every field is known to be due by cutoff, without a
// look at any.
func (o *Object) KnownExpired(cutoff deadline.Time) bool {
	return o.kind() == kindBig && o.asBig().horizon.lasting == 0 && o.asBig().horizon.last <= cutoff
}
