package ratelimit

import (
	"github.com/wilt/wilt/store"
)

// slidingWindow keeps a [requestLog] of what it has admitted.
type slidingWindow struct{ limit, window int64 }

func (s slidingWindow) decide(backend store.Backend, key string, r request) (a answer, err error) {
	err = backend.Atomically([]string{key}, func(tx store.Commands) error {
		log, err := openLog(tx, key, s.window)
		if err != nil {
			return err
		}
		if !log.exists && r.ifKnown {
			return errUnknown
		}
		if a, err = s.weigh(log, r); err != nil {
			return err
		}
		if a.Allowed && !r.peek {
			a.Remaining -= int(r.weight)
			if err := log.add(log.now, r.weight); err != nil {
				return err
			}
		} else if !log.steppedBack {
			return nil
		}
		return log.save()
	})
	return a, err
}

// weigh says whether a request fits, without counting it.
func (s slidingWindow) weigh(log *requestLog, r request) (answer, error) {
	used, oldest, err := log.trim()
	if err != nil {
		return answer{}, err
	}
	room := s.limit - r.weight
	a := answer{Result{Allowed: used <= room, Remaining: int(max(s.limit-used, 0))}, duration(log.timeLeft(oldest))}
	if a.Allowed {
		return a, nil
	}
	inTheWay, err := log.lastToLeave(room)
	a.RetryAfter = duration(log.timeLeft(inTheWay))
	a.reset = a.RetryAfter
	return a, err
}
