package store_test

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestASnapshotIsOneInstantHoweverSlowItsWriter(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, clock := openManual(t, store.Options{})
		const count = 3000
		for i := range count {
			require.NoError(t, sh.set(s, i, expiry.AfterMilli(int64(1+i))))
		}
		want := must(contentsOf(s))

		// Were a lock held while the writer runs, these calls would never return.
		var out bytes.Buffer
		writes := 0
		require.NoError(t, s.Save(writerFunc(func(p []byte) (int, error) {
			writes++
			clock.Add(300 * time.Millisecond)
			s.Sweep()
			for i := writes; i < count; i += 3 {
				require.NoError(t, sh.set(s, i, never))
			}
			snapshotOf(s)
			if writes == 4 {
				require.NoError(t, s.Check())
				require.NoError(t, s.Close())
				s, _ = openManual(t, store.Options{})
			}
			return out.Write(p)
		})))
		require.Greater(t, writes, 5)

		copied, _ := openManual(t, store.Options{})
		require.NoError(t, copied.Restore(&out))
		assert.Equal(t, want, must(contentsOf(copied)))
	})
}

func TestADamagedSnapshotChangesNothing(t *testing.T) {
	source, _ := openManual(t, store.Options{})
	fillHash(source, "h", 30, inSecond)
	require.NoError(t, source.Set("k", "saved", inHour))
	whole := snapshotOf(source)

	s, clock := openManual(t, store.Options{})
	clock.Add(time.Minute)
	require.NoError(t, s.Set("k", "mine", never))
	heard, before := record(s, allCauses), s.Stats()
	for at := range whole {
		require.ErrorIs(t, s.Restore(bytes.NewReader(whole[:at])), store.ErrBadSnapshot, "cut at %d", at)
		for _, flip := range []byte{0x01, 0x80, 0xff} {
			damaged := slices.Clone(whole)
			damaged[at] ^= flip
			require.ErrorIs(t, s.Restore(bytes.NewReader(damaged)), store.ErrBadSnapshot, "flipped at %d", at)
		}
	}
	assert.ErrorIs(t, s.Restore(bytes.NewReader(append(whole, 0))), store.ErrBadSnapshot)
	assert.ErrorIs(t, s.Restore(io.MultiReader(bytes.NewReader(whole[:len(whole)-1]), iotest.ErrReader(errAbort))), errAbort)
	assert.ErrorIs(t, s.Restore(nil), store.ErrInvalidArgument)

	s.Sweep()
	assert.Empty(t, heard.take())
	assert.Equal(t, before, s.Stats())
	assert.Equal(t, "mine", must(s.Get("k")))
}

func TestSaveReturnsItsWritersError(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	failing := writerFunc(func([]byte) (int, error) { return 0, errAbort })
	assert.ErrorIs(t, s.Save(failing), errAbort)
	fillHash(s, "h", 10_000, never)
	assert.ErrorIs(t, s.Save(failing), errAbort)
	assert.ErrorIs(t, s.Save(nil), store.ErrInvalidArgument)
}

func TestRestoreTellsWhatExpiredInBetween(t *testing.T) {
	source, sourceClock := openManual(t, store.Options{})
	must(source.HSet("h", "before", "0", inSecond))
	must(source.HSet("h", "between", "1", expiry.After(time.Minute)))
	must(source.HSet("h", "after", "2", inHour))
	sourceClock.Add(time.Second)

	s, clock := openManual(t, store.Options{})
	require.NoError(t, s.Set("h", "old", never))
	heard := record(s, allCauses)
	clock.Add(time.Minute)
	require.NoError(t, s.Restore(bytes.NewReader(snapshotOf(source))))
	assert.Zero(t, s.Sweep())
	assert.Equal(t, []string{"Deleted h=old", "Expired h.before=0", "Expired h.between=1"}, heard.brief())
	assert.Equal(t, 59*time.Minute, must(s.HTTL("h", "after")).Remaining())
}

func TestSaveCloseAndRestoreLoseNoExpiry(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		const count = 500
		source, clock := openManual(t, store.Options{})
		before := record(source, store.Expired)
		for i := range count {
			require.NoError(t, sh.set(source, i, inSecond))
		}
		clock.Add(time.Second)
		sh.count(source, 0, 10) // finds some, and leaves the others due
		saved := snapshotOf(source)
		require.NoError(t, source.Close())

		s, clock := openManual(t, store.Options{})
		after := record(s, store.Expired)
		clock.Add(time.Second)
		require.NoError(t, s.Restore(bytes.NewReader(saved)))
		s.Sweep()
		assert.Len(t, append(before.take(), after.take()...), count)
	})
}

func TestRestoreRespectsTheCap(t *testing.T) {
	for name, c := range map[string]struct {
		policy  store.Eviction
		when    expiry.When
		refused bool
	}{
		"EvictNone":                         {store.EvictNone, inHour, true},
		"EvictNone, and all has expired":    {store.EvictNone, inSecond, false},
		"EvictLRU":                          {store.EvictLRU, never, false},
		"EvictSoonest":                      {store.EvictSoonest, inHour, false},
		"EvictSoonest, and nothing expires": {store.EvictSoonest, never, true},
	} {
		t.Run(name, func(t *testing.T) {
			forShapes(t, func(t *testing.T, sh shape) {
				source, _ := openManual(t, store.Options{})
				const count = 2300 // whose bare bytes fit, but not with their overhead
				for i := range count {
					require.NoError(t, sh.set(source, i, c.when))
				}
				require.NoError(t, source.Set("mortal", "v", inHour))
				s, clock := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: c.policy})
				require.NoError(t, s.Set("mine", "v", never))
				heard := record(s, store.Evicted|store.Expired)
				clock.Add(time.Second)

				err := s.Restore(bytes.NewReader(snapshotOf(source)))
				assert.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes))
				s.Sweep()
				if c.refused {
					assert.ErrorIs(t, err, store.ErrFull)
					assert.Equal(t, []string{"mine"}, must(s.Keys("*")))
					assert.Empty(t, heard.take())
					return
				}
				require.NoError(t, err)
				gone := count + 1 - sh.count(s, 0, count) - must(s.Exists("mortal"))
				assert.Len(t, heard.take(), gone)
				assert.EqualValues(t, gone, s.Stats().Evicted+s.Stats().ExpiredLazily)
			})
		})
	}
}

func TestAFullStoreReadsBackItsOwnSnapshot(t *testing.T) {
	for _, policy := range []store.Eviction{store.EvictNone, store.EvictSoonest} {
		forShapes(t, func(t *testing.T, sh shape) {
			options := store.Options{MaxBytes: maxBytes, Eviction: policy}
			source, _ := openManual(t, options)
			count := sh.fillUp(t, source, never)
			s, _ := openManual(t, options)
			require.NoError(t, s.Restore(bytes.NewReader(snapshotOf(source))))
			assert.Equal(t, count, sh.count(s, 0, count))
		})
	}
}
