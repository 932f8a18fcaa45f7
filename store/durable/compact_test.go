package durable

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

// scaled is the real sizes over 1,024, so its bound has 64 KiB for 64 MiB.
var scaled = sizes{segment: realSizes.segment >> 10, reserve: realSizes.reserve >> 10, slack: realSizes.slack >> 10, stalled: realSizes.stalled >> 10}

func sizeOf(d *simdisk.Disk) (total int) {
	for _, data := range d.Files() {
		total += len(data)
	}
	return total
}

func boundFor(s *Store) int { return 3*len(snapshotOf(s.Store)) + 64<<10 }

func fillKeys(t *testing.T, s *Store, count int, when expiry.When) {
	for i := range count {
		assert.NoError(t, s.Set(numbered("k", i), strings.Repeat("v", 100), when))
	}
}

func TestTheDirectoryKeepsItsBoundThoughSnapshotsAreSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys = 500
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		fillKeys(t, s, keys, never)
		bound := boundFor(s)
		d.Before(func(op simdisk.Op) error {
			if op.Name == "wilt.tmp" {
				time.Sleep(time.Millisecond) // until every writer has to wait
				assert.LessOrEqual(t, sizeOf(d), bound)
			}
			return nil
		})
		var writers sync.WaitGroup
		for range 16 {
			writers.Go(func() { fillKeys(t, s, keys, never) })
		}
		writers.Wait()
		assert.Greater(t, s.DiskStats().Compactions, int64(5))
		time.Sleep(time.Second / 2)
	})
}

func TestTheDirectoryShrinksWithTheStore(t *testing.T) {
	for _, reopen := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			d := simdisk.New()
			s := mustOpen(t, d, Options{}, scaled)
			fillKeys(t, s, 1000, never)
			require.NoError(t, s.Compact())
			synctest.Wait()
			require.NoError(t, s.FlushAll())
			require.Greater(t, sizeOf(d), boundFor(s))
			if reopen {
				require.NoError(t, s.Close())
				s = mustOpen(t, d, Options{}, scaled)
			}
			time.Sleep(time.Minute)
			assert.Less(t, sizeOf(d), 8<<10)
			count := s.DiskStats().Compactions
			time.Sleep(time.Hour)
			assert.Equal(t, count, s.DiskStats().Compactions, "an idle store does not compact")
		})
	}
}

func TestWritesGoOnWhileCompactionFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		d.Before(func(op simdisk.Op) error {
			if op == (simdisk.Op{Verb: "sync", Name: "wilt.tmp"}) {
				return syscall.ENOSPC
			}
			return nil
		})
		fillKeys(t, s, 1000, never)
		synctest.Wait()
		assert.ErrorIs(t, s.DiskStats().CompactionFailure, syscall.ENOSPC)
		assert.NotContains(t, d.Files(), "wilt.tmp", "a failed attempt gives back its room")

		d.Before(nil)
		time.Sleep(2 * time.Second)
		stats := s.DiskStats()
		assert.Equal(t, DiskStats{SnapshotBytes: int64(len(snapshotOf(s.Store))), Compactions: 1, LastCompaction: stats.LastCompaction}, stats)
	})
}

// Large hashes, eviction, expiry, transactions and compaction, all at once.
func TestABusyFullStoreComesBackAsItWas(t *testing.T) {
	for _, policy := range []store.Eviction{store.EvictLRU, store.EvictSoonest, store.EvictCold} {
		d, clock := simdisk.New(), at(0)
		s := mustOpen(t, d, Options{Store: store.Options{Clock: clock, MaxBytes: 128 << 10, Eviction: policy}}, scaled)
		var writers sync.WaitGroup
		for w := range 200 {
			writers.Go(func() {
				random := rand.New(rand.NewPCG(uint64(w), 0))
				for range 9 / thinning() {
					key, other := numbered("h", random.IntN(12)), numbered("h", random.IntN(12))
					when := expiry.AfterMilli(1 + random.Int64N(100))
					pairs := make([]store.Pair, 20)
					for i := range pairs {
						pairs[i] = store.Pair{Name: numbered("f", random.IntN(2000)), Value: strings.Repeat("v", random.IntN(30)*random.IntN(12))}
					}
					// Some of these are refused or undone, which must leave no trace.
					switch random.IntN(20) {
					case 0:
						_ = s.Copy(key, other)
					case 1:
						_ = s.Update([]string{key, other}, func(tx *store.Tx) error {
							return errors.Join(tx.Rename(key, other), failure(tx.HMSet(other, when, pairs...)), pick(random, []error{nil, errAbort}))
						})
					case 2:
						_, _ = s.Expire(key, when, expiry.Always)
					case 3:
						clock.Add(1)
					default:
						_, _ = s.HMSet(key, when, pairs...)
					}
				}
			})
		}
		writers.Wait()
		s.Sweep()
		want := contents(s)
		require.Positive(t, min(s.Stats().Evicted, s.DiskStats().Compactions))
		require.True(t, want.equal(contents(mustOpen(t, d.AfterKill(), manual(at(0)), uncompacted))), policy)
	}
}

func TestPendingExpiriesDoNotKeepAStoreCompacting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, release := simdisk.New(), make(chan struct{})
		s := mustOpen(t, d, Options{OnExpired: func(*store.Store, store.Event) { <-release }}, scaled)
		settles := func(s *Store) {
			time.Sleep(10 * time.Second)
			count := s.DiskStats().Compactions
			time.Sleep(10 * time.Second)
			for range 10 {
				assert.NoError(t, s.Set("other", "", never))
			}
			assert.Equal(t, count, s.DiskStats().Compactions)
		}
		for i := range 600 {
			must(s.HSet("h", numbered("f", i), strings.Repeat("v", 100), never))
		}
		must(s.Expire("h", expiry.After(time.Second), expiry.Always))
		fillKeys(t, s, 600, expiry.After(time.Second))
		settles(s)
		settles(mustOpen(t, d.AfterKill(), Options{}, scaled))

		close(release)
		time.Sleep(10 * time.Second)
		assert.Less(t, sizeOf(d), boundFor(s), "once told, they give back their room")
	})
}

// A compaction needs the transaction's locks, so such a write cannot wait for one.
func TestAStoreWriteInsideATransactionDoesNotWaitForCompaction(t *testing.T) {
	s := mustOpen(t, simdisk.New(), Options{}, scaled)
	require.NoError(t, s.Update([]string{"held"}, func(*store.Tx) error {
		for i := range 8 {
			if err := s.Set(numbered("k", i), strings.Repeat("v", int(3*scaled.slack)), never); err != nil {
				assert.ErrorIs(t, err, store.ErrInvalidArgument)
			}
		}
		return nil
	}))
}

func holdUpSnapshots(d *simdisk.Disk, release chan struct{}) {
	d.Before(func(op simdisk.Op) error {
		if op.Name == "wilt.tmp" {
			<-release
		}
		return nil
	})
}

func TestASyncInsideATransactionDoesNotWaitForARestore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, release := simdisk.New(), make(chan struct{})
		s := mustOpen(t, d, Options{}, scaled)
		holdUpSnapshots(d, release)
		restored := make(chan error)
		go func() { restored <- s.Restore(bytes.NewReader(snapshotOf(s.Store))) }()
		synctest.Wait()
		assert.ErrorIs(t, s.Update([]string{"k"}, func(*store.Tx) error { return s.Sync() }), ErrUncertain)
		close(release)
		assert.NoError(t, <-restored)
	})
}

func TestTheDirectoryKeepsItsBoundWithLargeWrites(t *testing.T) {
	value := strings.Repeat("v", 8<<10)
	for name, write := range map[string]func(*Store) error{
		"values": func(s *Store) error { return s.Set("k", value, never) },
		"transactions": func(s *Store) error {
			return s.UpdateAll(func(tx *store.Tx) error {
				for i := range 20 {
					must(0, tx.Set(numbered("passing", i), value, never))
					must(tx.Del(numbered("passing", i)))
				}
				return tx.Set("k", value, never)
			})
		},
		"Restore": func(s *Store) error { return s.Restore(bytes.NewReader(snapshotOf(s.Store))) },
	} {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		require.NoError(t, s.Set("k", value, never))
		bound := boundFor(s)
		d.Before(func(simdisk.Op) error {
			assert.LessOrEqual(t, sizeOf(d), bound, name)
			return nil
		})
		var writers sync.WaitGroup
		for range 32 {
			writers.Go(func() { assert.NoError(t, errors.Join(write(s), write(s))) })
		}
		writers.Wait()
		assert.Equal(t, contents(s), contents(mustOpen(t, d.AfterKill(), Options{}, scaled)), name)
	}
}

func TestWaitingForACompactionEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, release := simdisk.New(), make(chan struct{})
		s := mustOpen(t, d, Options{}, scaled)
		holdUpSnapshots(d, release)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := s.Bind(ctx).Set("k", strings.Repeat("v", int(2*scaled.slack)), never)
		assert.ErrorIs(t, err, ErrUncertain)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		close(release)
		require.NoError(t, s.Sync())
		assert.Len(t, contents(mustOpen(t, syncedPart(d), Options{}, scaled)), 1)
	})
}

func TestCopiesOfALargeHashDoNotPileUpInTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		for i := range 1000 {
			must(s.HSet("h", numbered("f", i), "v", never))
		}
		// The runs are too short for any of them to reach the bound by itself.
		for run := range 30 {
			for range 3 {
				require.NoError(t, s.Copy("h", "copy"))
			}
			synctest.Wait() // for a compaction, which Close would give up
			require.NoError(t, s.Close())
			s = mustOpen(t, d, Options{}, scaled)
			const frame = 14
			if run > 20 {
				require.Less(t, s.DiskStats().LogBytes, int64(45*frame))
			}
		}
	})
}
