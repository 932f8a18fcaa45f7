package store_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// stalls is a Loader that waits for its context.
func stalls(ctx context.Context) (string, expiry.When, error) {
	<-ctx.Done()
	return "", never, ctx.Err()
}

// takes returns a Loader that is healthy, however slow.
func takes(d time.Duration, value string) store.Loader {
	return func(ctx context.Context) (string, expiry.When, error) {
		select {
		case <-time.After(d):
			return value, inHour, nil
		case <-ctx.Done():
			return "", never, ctx.Err()
		}
	}
}

// hanging is a loader that ignores its context, until it is released or the test ends.
type hanging struct {
	running  atomic.Int64
	released chan struct{}
	release  func()
}

func hang(t *testing.T) *hanging {
	h := &hanging{released: make(chan struct{})}
	h.release = sync.OnceFunc(func() { close(h.released); synctest.Wait() })
	t.Cleanup(h.release)
	return h
}

func (h *hanging) load(context.Context) (string, expiry.When, error) {
	h.running.Add(1)
	defer h.running.Add(-1)
	<-h.released
	return "late", inHour, nil
}

func within(t *testing.T, patience time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// inTurn is a Loader that calls each of loaders once, and then the last.
func (l *loading) inTurn(loaders ...store.Loader) store.Loader {
	return func(ctx context.Context) (string, expiry.When, error) {
		return loaders[min(int(l.loads.Add(1)), len(loaders))-1](ctx)
	}
}

// traffic sends a caller each second, and returns how many of them failed.
func (l *loading) traffic(t *testing.T, callers int, patience time.Duration, load store.Loader) (failed int) {
	var answers []<-chan answer
	for range callers {
		answers = append(answers, l.ask(within(t, patience), load))
		time.Sleep(time.Second)
		synctest.Wait()
	}
	for _, a := range answers {
		if (<-a).err != nil {
			failed++
		}
	}
	return failed
}

func TestAStalledLoadFailsOnlyItsFirstCaller(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		for _, first := range []store.Loader{stalls, hang(t).load} {
			l.loads.Store(0)
			assert.Equal(t, 1, l.traffic(t, 3600, 2*time.Second, l.inTurn(first, takes(0, "v"))))
			must(l.Del("k"))
		}
	})
}

func TestAKeyRecoversAtOnceAfterAnHourOfStalls(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		patient := l.ask(t.Context(), stalls)
		assert.Equal(t, 3600, l.traffic(t, 3600, 2*time.Second, stalls))
		assert.Equal(t, answer{value: "v"}, <-l.ask(within(t, time.Millisecond), takes(0, "v")))
		assert.Equal(t, answer{value: "v"}, <-patient)
	})
}

func TestACallerWhoCancelsHasRunOutOfPatienceToo(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		ctx, cancel := context.WithCancel(t.Context())
		patient := l.ask(t.Context(), stalls)
		l.ask(ctx, stalls)
		cancel()
		synctest.Wait()
		assert.Equal(t, answer{value: "v"}, <-l.ask(t.Context(), takes(0, "v")))
		assert.Equal(t, answer{value: "v"}, <-patient)
	})
}

func TestPatientCallersShareASlowLoad(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		assert.Zero(t, l.traffic(t, 1000, time.Hour, takes(15*time.Minute, "v")))
		assert.EqualValues(t, 1, l.Stats().Loads)
	})
}

func TestALoadSlowerThanEveryCallerStillLands(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		assert.Equal(t, 9, l.traffic(t, 60, 2*time.Second, takes(10500*time.Millisecond, "v")))

		// Here the callers do not overlap, and the loader does not heed them.
		must(l.Del("k"))
		assert.Equal(t, 3, l.traffic(t, 60, time.Millisecond, func(context.Context) (string, expiry.When, error) {
			time.Sleep(2500 * time.Millisecond)
			return "v", inHour, nil
		}))
	})
}

func TestImpatientCallersStartNoStampede(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		var patient []<-chan answer
		slow := takes(9975*time.Millisecond, "v") // it ends when no other timer does
		for range 200 {
			patient = append(patient, l.ask(t.Context(), slow))
			<-l.ask(within(t, 50*time.Millisecond), slow)
		}
		for _, a := range patient {
			require.Equal(t, answer{value: "v"}, <-a)
		}
		assert.LessOrEqual(t, l.Stats().Loads, int64(12))
		assert.Zero(t, l.Stats().LoadFailures)
	})
}

func TestAFailureGoesOnlyToTheCallersOfItsLoad(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		patient := l.ask(t.Context(), takes(time.Minute, "v"))
		<-l.ask(within(t, time.Second), stalls)
		assert.Equal(t, answer{err: errAbort}, <-l.ask(t.Context(), fails(errAbort)))
		assert.Equal(t, answer{value: "v"}, <-patient)
	})
}

func TestALateResultOverwritesNothing(t *testing.T) {
	for name, newer := range map[string]time.Duration{"that is there": 0, "that has expired": time.Hour} {
		t.Run(name, func(t *testing.T) {
			forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
				h := hang(t)
				<-l.ask(within(t, time.Second), h.load)
				assert.Equal(t, answer{value: "newer"}, <-l.ask(t.Context(), takes(0, "newer")))
				time.Sleep(newer)
				before := l.stored()
				h.release()
				assert.Equal(t, before, l.stored())
			})
		})
	}
}

func TestASourceThatWasDownForAnHourIsTriedWithinTwoSeconds(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		h, seconds := hang(t), scaled(3600, 112)
		l.traffic(t, seconds, 2*time.Second, h.load)
		assert.Less(t, h.running.Load(), int64(seconds*2/3))

		assert.Equal(t, answer{value: "v"}, <-l.ask(within(t, 2*time.Second), takes(0, "v")))
		must(l.Del("k"))
		assert.Equal(t, answer{value: "w"}, <-l.ask(within(t, time.Millisecond), takes(0, "w")), "healthy loads are not paced")
	})
}

func TestAPacedCallerSeesAWrite(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		h := hang(t)
		l.traffic(t, 100, time.Second, h.load)
		paced := l.ask(within(t, time.Second), h.load)
		l.write("written", never)
		assert.Equal(t, answer{value: "written"}, <-paced)
	})
}

func TestLoadsThatNeverReturnDoNotPileUpOverManyKeys(t *testing.T) {
	if underRace() {
		t.Skip("10,000 goroutines are too slow under the race detector")
	}
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		h := hang(t)
		miss := func(from, to int, patience time.Duration) (err error) {
			for i := from; i < to; i++ {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				_, err = s.GetOrLoad(ctx, numbered("k", i), h.load)
				cancel()
			}
			return err
		}
		require.ErrorIs(t, miss(0, 12_000, 10*time.Millisecond), context.DeadlineExceeded)
		assert.InDelta(t, 10_013, h.running.Load(), 2, "past 10,000, one every 1.6 s")

		start := time.Now()
		var healthy sync.WaitGroup
		for i := range 500 {
			healthy.Go(func() { assert.Equal(t, "v", must(s.GetOrLoad(t.Context(), numbered("healthy", i), takes(0, "v")))) })
		}
		healthy.Wait()
		assert.Less(t, time.Since(start), 3*time.Second, "a source that is well again is soon at full speed")

		assert.ErrorIs(t, miss(12_000, 52_000, 1600*time.Millisecond), store.ErrLoadsStuck)
		assert.EqualValues(t, 50_000, h.running.Load())
	})
}

func TestCloseFreesTheCallersOfALoadThatHangs(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		answers := l.ask(t.Context(), hang(t).load)
		go l.Close()
		assert.Equal(t, answer{err: store.ErrClosed}, <-answers)
	})
}

func TestLoadsThatHungLongAgoDoNotCountOnceOneHasSucceeded(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		h := hang(t)
		for day := range 20 {
			require.Error(t, (<-l.ask(within(t, time.Second), h.load)).err)
			synctest.Wait()
			require.Equal(t, answer{value: "v"}, <-l.ask(within(t, time.Second), takes(0, "v")), "day %d", day)
			must(l.Del("k"))
			time.Sleep(24 * time.Hour)
		}
	})
}
