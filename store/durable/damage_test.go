package durable

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

const (
	headFile   = "wilt.head"
	firstLog   = "wilt-000000000000.log"
	secondLog  = "wilt-000000000001.log"
	thirdLog   = "wilt-000000000002.log"
	sampleKeys = 30
)

// sample returns a closed directory with k0 in a snapshot, and the other keys in
// three segments, of which secondLog is the first.
func sample(t *testing.T) map[string][]byte {
	d := simdisk.New()
	s := mustOpen(t, d, manual(at(0)), uncompacted)
	for i := range sampleKeys {
		require.NoError(t, s.Set(numbered("k", i), "some value", never))
		if i == 0 {
			require.NoError(t, s.Compact())
		}
	}
	require.NoError(t, s.Close())
	require.Len(t, d.Files(), 5)
	return d.Files()
}

// diskWith returns files but for one, which is missing if its data is nil.
func diskWith(files map[string][]byte, name string, data []byte) *simdisk.Disk {
	d := simdisk.New()
	for other := range files {
		if other != name {
			d.Put(other, files[other])
		}
	}
	if data != nil {
		d.Put(name, data)
	}
	return d
}

func flipped(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 1 << (at % 8)
	return data
}

// refused returns the error of an Open that must fail and change nothing.
func refused(t *testing.T, d *simdisk.Disk) error {
	t.Helper()
	d.Before(func(op simdisk.Op) error {
		t.Errorf("Open went on to %v", op)
		return nil
	})
	defer d.Before(nil)
	s, err := open(d, manual(at(0)), uncompacted)
	if err == nil {
		_ = s.Close()
	}
	require.Error(t, err)
	return err
}

func TestNoChangedBitGoesUnnoticed(t *testing.T) {
	files := sample(t)
	for name, data := range files {
		for at := range data {
			err := refused(t, diskWith(files, name, flipped(data, at)))
			require.ErrorIs(t, err, ErrDamaged, "%s, byte %d", name, at)
			// A frame is blamed on the segment in which it begins.
			if at > 32 || !strings.HasSuffix(name, ".log") {
				require.ErrorContains(t, err, name, "byte %d", at)
			}
		}
	}
}

func TestMissingAndShortFilesAreNamed(t *testing.T) {
	files := sample(t)
	for name, data := range files {
		assert.ErrorContains(t, refused(t, diskWith(files, name, nil)), name+": it is missing")
		for _, length := range []int{0, len(data) / 2, len(data) - 1} {
			err := refused(t, diskWith(files, name, data[:length]))
			assert.ErrorIs(t, err, ErrDamaged)
			assert.ErrorContains(t, err, name)
		}
	}
	onlyHead := diskWith(nil, headFile, files[headFile])
	assert.ErrorIs(t, refused(t, onlyHead), ErrDamaged)
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	files := sample(t)
	head := []byte("WILTHEAD\x00\x00\x00\x03")
	head = binary.BigEndian.AppendUint32(head, crc32.Checksum(head, crc32.MakeTable(crc32.Castagnoli)))
	d := diskWith(files, headFile, head)
	assert.EqualError(t, refused(t, d), "wilt.head: format version 3 needs a newer release of wilt; this one reads up to version 2")
	_, err := salvage(d, uncompacted)
	assert.ErrorContains(t, err, "newer release")
}

func TestDamageIsToldFromATornTailAfterACrash(t *testing.T) {
	forModes(t, func(t *testing.T, mode Sync) {
		synctest.Test(t, func(t *testing.T) {
			d := simdisk.New()
			s := mustOpen(t, d, Options{Sync: mode}, uncompacted)
			require.NoError(t, s.Set("k", "v", never))
			damaged := func(d *simdisk.Disk) *simdisk.Disk {
				return diskWith(d.Files(), firstLog, flipped(d.Files()[firstLog], 3))
			}
			require.NoError(t, s.Sync())
			assert.ErrorIs(t, refused(t, damaged(d.AfterKill())), ErrDamaged)
			time.Sleep(time.Second)
			synctest.Wait()
			assert.ErrorIs(t, refused(t, damaged(syncedPart(d))), ErrDamaged)
		})
	})
}

// unsynced returns the files of a store that was killed before its first sync.
func unsynced(t *testing.T, keys int) (files map[string][]byte, frameSize int) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, uncompacted)
		for i := range keys {
			require.NoError(t, s.Set(numbered("k", 100+i), "value!", never))
		}
		files, frameSize = d.Files(), int(s.DiskStats().LogBytes)/keys
	})
	return files, frameSize
}

func TestATornTailIsDroppedAndReported(t *testing.T) {
	files, frame := unsynced(t, 3)
	for kept := range frame - 1 {
		d := diskWith(files, firstLog, files[firstLog][:2*frame+kept])
		for _, dropped := range []int{kept, 0} {
			s := mustOpen(t, d, Options{}, uncompacted)
			assert.Len(t, contents(s), 2)
			assert.EqualValues(t, dropped, s.DiskStats().DroppedBytes)
			require.NoError(t, s.Close())
		}
	}
}

func TestFramesBeyondATearNeverComeBack(t *testing.T) {
	files, frame := unsynced(t, 40)
	for whole := range 2 {
		holed := slices.Clone(files[firstLog])
		clear(holed[whole*frame:][:frame])
		synctest.Test(t, func(t *testing.T) {
			d := diskWith(files, firstLog, holed)
			s := mustOpen(t, d, Options{}, uncompacted)
			assert.Empty(t, syncedPart(d).Files()[secondLog])
			assert.Len(t, bytes.TrimRight(syncedPart(d).Files()[firstLog], "\x00"), whole*frame)
			// This frame ends just where an old one began.
			require.NoError(t, s.Set("k999", "other!", never))
			assert.Len(t, contents(mustOpen(t, d.AfterKill(), Options{}, uncompacted)), whole+1)
		})
	}
}

func TestTheFirstOpenCanCrashTwice(t *testing.T) {
	crashesOfOpen := func(d *simdisk.Disk, crash func(*simdisk.Disk, int) *simdisk.Disk) (crashes []*simdisk.Disk) {
		d.Before(func(simdisk.Op) error {
			crashes = append(crashes, crash(d, len(crashes)), crash(d, len(crashes)+1))
			return nil
		})
		require.NoError(t, mustOpen(t, d, Options{}, uncompacted).Close())
		return crashes
	}
	for _, killed := range crashesOfOpen(simdisk.New(), func(d *simdisk.Disk, _ int) *simdisk.Disk { return d.AfterKill() }) {
		for _, cut := range crashesOfOpen(killed, someOf) {
			require.NoError(t, mustOpen(t, cut, Options{}, uncompacted).Close())
		}
	}
}

func TestOpenDoesNotTrustWhatFailedToSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, uncompacted)
		require.NoError(t, s.Set("k", strings.Repeat("v", 200), never))
		d.Before(func(simdisk.Op) error { return syscall.EIO })
		require.ErrorIs(t, s.Sync(), ErrUncertain)

		next := d.AfterKill()
		want := contents(mustOpen(t, next, Options{}, uncompacted))
		assert.Len(t, want, 1)
		assert.Equal(t, want, contents(mustOpen(t, syncedPart(next), Options{}, uncompacted)))
	})
}

func TestSalvageKeepsWhatPrecedesTheDamage(t *testing.T) {
	files := sample(t)
	snapshotFile := slices.Sorted(maps.Keys(files))[3]
	for _, c := range []struct {
		name string
		data []byte
		keys int
	}{
		{thirdLog, flipped(files[thirdLog], 100), 18},
		{thirdLog, nil, 13},
		{headFile, flipped(files[headFile], 20), sampleKeys},
		{headFile, append(slices.Clone(files[headFile]), 1), sampleKeys},
		{headFile, nil, sampleKeys},
		{snapshotFile, files[snapshotFile][:len(files[snapshotFile])-1], 1},
		{snapshotFile, nil, 0},
	} {
		d := diskWith(files, c.name, c.data)
		before := d.Files()
		var crashes []*simdisk.Disk
		d.Before(func(simdisk.Op) error {
			crashes = append(crashes, d.AfterKill(), syncedPart(d), someOf(d, len(crashes)), someOf(d, len(crashes)+1))
			return nil
		})
		account, err := salvage(d, uncompacted)
		require.NoError(t, err)
		d.Before(nil)
		assert.Contains(t, account, c.name)
		assert.Contains(t, account, numbered("kept keys: ", c.keys))
		assert.Empty(t, must(salvage(d, uncompacted)), "it is sound now")

		for _, d := range append(crashes, syncedPart(d)) {
			must(salvage(d, uncompacted))
			kept := slices.Collect(maps.Values(d.Files()))
			for name, data := range before {
				require.True(t, slices.ContainsFunc(kept, func(b []byte) bool { return bytes.Equal(b, data) }), "%s is lost", name)
			}
			s := mustOpen(t, d, Options{}, uncompacted)
			require.Len(t, contents(s), c.keys, c.name)
			for i := range c.keys {
				require.Equal(t, "some value", must(s.Get(numbered("k", i))))
			}
			require.NoError(t, s.Close())
		}
	}
}

// FuzzOpen gives the reader a log of any bytes, and one sound frame of any payload.
func FuzzOpen(f *testing.F) {
	d := simdisk.New()
	s := mustOpen(f, d, manual(at(0)), uncompacted)
	for _, seed := range []string{"\x01\x01k\x01v", "\xa1\x14\x01h\x01f\x01v\x06\x01g\x01h\x44", "\x18\x01h\x01\x01\x01f\x01v\x0a\x01", "\x02\x01k\x01v\xc3\x14\x09"} {
		f.Add([]byte(seed), []byte(seed))
	}
	require.NoError(f, s.Close())
	empty := d.Files()

	f.Fuzz(func(t *testing.T, payload, tail []byte) {
		log := append(binary.AppendUvarint(nil, uint64(len(payload))), payload...)
		log = binary.BigEndian.AppendUint32(log, crc32.Checksum(log, crc32.MakeTable(crc32.Castagnoli)))
		d := diskWith(empty, firstLog, append(log, tail...))
		options := manual(at(5))
		options.OnExpired = func(_ *store.Store, e store.Event) { describe(e) }
		s, err := open(d, options, uncompacted)
		if err != nil {
			require.ErrorIs(t, err, ErrDamaged)
			must(salvage(d, uncompacted))
			s = must(open(d, options, uncompacted))
		}
		s.Sweep()
		want := contents(s)
		require.Zero(t, s.Stats().HandlerPanics)
		require.NoError(t, s.Compact())
		require.NoError(t, s.Close())
		require.Equal(t, want, contents(mustOpen(t, d, options, uncompacted)))
	})
}
