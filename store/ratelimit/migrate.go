package ratelimit

import (
	"errors"
	"math"
	"slices"

	"github.com/wilt/wilt/store"
)

// migration gives a client that has no key the count of its version 1 key. The old
// key is left to expire, since other limiters and older processes may share it.
type migration struct {
	prefix string
	// copy makes the key to, unless that exists. It sees to it that from ends within
	// a window, or the same requests would be copied again, window after window.
	copy func(backend store.Backend, from, to string, window int64) error
}

func (m *migration) run(backend store.Backend, client, key string, window int64) error {
	old := m.prefix + client
	if found, err := backend.Exists(old); err != nil || found == 0 {
		return err
	}
	return expireIfDamaged(backend, old, window, m.copy(backend, old, key, window))
}

// copyV1Counter copies a fixed window, of which only the name has changed.
func copyV1Counter(backend store.Backend, from, to string, window int64) error {
	if err := expireWithin(backend, from, window); err != nil {
		return err
	}
	ttl, err := backend.TTL(from)
	if err != nil || !ttl.HasDeadline() {
		return err
	}
	count, err := backend.Get(from)
	if err == nil {
		_, err = backend.SetNX(to, count, ttl.When())
	}
	if errors.Is(err, store.ErrNotFound) { // it has just ended
		return nil
	}
	return err
}

// copyV1Requests makes a log of a hash that has a field for each request, which
// expires when the request leaves the window.
func copyV1Requests(backend store.Backend, from, to string, window int64) error {
	requests, err := backend.HGetAllWithTTL(from)
	if err != nil || len(requests) == 0 {
		return err
	}
	ends, lingers := make([]int64, 0, len(requests)), false
	for _, request := range requests {
		end, ok := request.TTL.When().AbsoluteMilli()
		if !ok || request.TTL.RemainingMilli() > window {
			end, lingers = math.MaxInt64, true
		}
		ends = append(ends, end)
	}
	slices.Sort(ends)
	// A sound hash gets no deadline, which would cut short what older processes add to it.
	if lingers {
		if err := expireWithin(backend, from, window); err != nil {
			return err
		}
	}
	return backend.Atomically([]string{to}, func(tx store.Commands) error {
		log, err := openLog(tx, to, window)
		if err != nil || log.exists {
			return err
		}
		for _, end := range ends {
			if err := log.add(min(end-window, log.now), 1); err != nil {
				return err
			}
		}
		return log.save()
	})
}
