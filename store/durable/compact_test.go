package durable

import (
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

// scaled is the real sizes over 1,024, so its bound has 64 KiB for 64 MiB.
var scaled = sizes{segment: realSizes.segment >> 10, slack: realSizes.slack >> 10}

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
