package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

// queueBound is the bytes at which [store.Store.Subscribe] says that a queue is full.
func (s *soak) queueBound() int64 { return max(s.maxBytes, 4<<20) }

// heldUp subscribes a handler of the writes to key, which cannot return until feed has.
// Feed returns the values that the store took, and the handler must then hear of just those.
func (s *soak) heldUp(key string, feed func() (taken []string, err error)) error {
	var told []string
	fed := make(chan struct{})
	stop := s.store.SubscribePrefix(key, store.Written, func(e store.Event) {
		<-fed
		told = append(told, e.Value)
	})
	taken, err := feed()
	_, delErr := s.store.Del(key) // which works however full the queue is
	close(fed)
	stop()
	if err == nil && !slices.Equal(told, taken) {
		err = fmt.Errorf("the %d events of %s are not its %d writes", len(told), key, len(taken))
	}
	return errors.Join(err, delErr)
}

// dependentHandler makes more writes than the buffer holds, while their handler waits for
// the writer. The store has to let the writer go on.
func (s *soak) dependentHandler() error {
	const key = sidePrefix + "dependent"
	return s.heldUp(key, func() (taken []string, err error) {
		for i := range eventBuffer * 3 / 2 {
			text := strconv.Itoa(i)
			if err := s.wrap(s.store).Set(key, text, expiry.Never()); err == nil {
				taken = append(taken, text)
			} else if s.unlessRefused(err) != nil {
				return nil, err
			}
		}
		if len(taken) > eventBuffer {
			s.untied.Add(1)
		}
		return taken, nil
	})
}

// stuckHandler writes large values until the handler's queue is at its bound. It gives up
// if the store keeps refusing them for other reasons.
func (s *soak) stuckHandler() error {
	const key = sidePrefix + "stuck"
	size := s.largeBytes()
	fit := int(s.queueBound() / size)
	padding := strings.Repeat(".", int(size))
	return s.heldUp(key, func() (taken []string, err error) {
		last := ""
		for try := range 8 * fit {
			text := (strconv.Itoa(try) + padding)[:size]
			ctx, cancel := context.WithTimeout(context.Background(), slowness) // ends the wait for the handler
			err := s.wrap(s.store.Bind(ctx)).Set(key, text, expiry.Never())
			cancel()
			if err == nil || errors.Is(err, durable.ErrUncertain) { // or the wait that ended was for the disk
				// The largest write does not count, and the last may pass the bound.
				if taken, last = append(taken, text), text; len(taken) > fit+2 {
					return nil, fmt.Errorf("a stuck handler's queue took %d values of %d bytes", len(taken), size)
				}
				continue
			}
			if !errors.Is(err, context.DeadlineExceeded) && s.unlessRefused(err) != nil {
				return nil, err
			}
			if held, err := s.store.Get(key); unlessMissing(err) != nil || !s.isIntact(held, last) {
				return nil, errors.Join(err, fmt.Errorf("a refused write changed %.8q to %.8q", last, held))
			}
			if errors.Is(err, store.ErrBacklog) && len(taken) >= fit*9/10 {
				s.filled.Add(1)
				if backlog := s.store.Stats().Backlog; backlog < int64(len(taken))*size {
					return nil, fmt.Errorf("the backlog is given as %d bytes, with %d values of %d in it", backlog, len(taken), size)
				}
				break
			}
			time.Sleep(time.Millisecond)
		}
		return taken, nil
	})
}

// isIntact reports whether an entry without a deadline holds what it should, or may have been evicted.
func (s *soak) isIntact(held, want string) bool {
	return held == want || held == "" && s.eviction != store.EvictNone
}
