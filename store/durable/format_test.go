package durable

import (
	"bytes"
	"encoding/hex"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

// Each directory was left by a crash, with segments of 256 bytes. It must open
// like this in every later release.
func TestEachVersionOpensWhole(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		dir, e := t.TempDir(), &ears{}
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", version))))
		// A run with no handler must find that there is a listener.
		s := mustOpenPath(t, dir, manual(at(0)))
		assert.EqualValues(t, 17, s.DiskStats().DroppedBytes)
		assert.True(t, s.DiskStats().Listener)
		require.NoError(t, s.Close())
		checkGolden(t, mustOpenPath(t, dir, e.on(manual(at(0)))), e)
	}
}

func TestASnapshotOfVersion2IsRestoredWhole(t *testing.T) {
	e := &ears{}
	s := mustOpen(t, simdisk.New(), e.on(manual(at(0))), uncompacted)
	require.NoError(t, s.Restore(bytes.NewReader(must(os.ReadFile("testdata/v2.snapshot")))))
	checkGolden(t, s, e)
}

func checkGolden(t *testing.T, s *Store, e *ears) {
	s.Sweep()
	fields := map[string]modelEntry{"user": {"42", 0}, "token": {"abc", 4102444800002}, "": {"", 1<<46 - 1}}
	assert.Equal(t, model{
		"plain":        {modelEntry: modelEntry{"value and more", 0}},
		"":             {},
		"\x00\r\n\xff": {modelEntry: modelEntry{strings.Repeat("0123456789", 20), 4102444800123}},
		"latest":       {modelEntry: modelEntry{"v", math.MaxInt64}},
		"due":          {modelEntry: modelEntry{"unswept", 50}},
		"session":      {modelEntry{"", 4102444900000}, fields},
		"renamed":      {Fields: fields},
	}, contents(s))
	assert.Equal(t, []string{"carried=over@5", "timer.f=1@10", "whole=map[a:2 b:3]@20"}, e.take())
}

func TestTheManualsExampleIsWhatIsWrittenAndRead(t *testing.T) {
	_, example, _ := strings.Cut(string(must(os.ReadFile("../../docs/formats.md"))), "### Example")
	blocks := strings.Split(example, "```")
	bytesOf := func(block string) []byte {
		lines := regexp.MustCompile(`(?m)^(?: *[0-9a-f]{2}\b)+`).FindAllString(block, -1)
		return must(hex.DecodeString(strings.ReplaceAll(strings.Join(lines, ""), " ", "")))
	}
	files := map[string][]byte{headFile: bytesOf(blocks[1]), firstLog: bytesOf(blocks[3])}

	bare := sizes{segment: realSizes.segment, slack: realSizes.slack} // with no reserve, and no compaction
	d, clock, e := simdisk.New(), at(0), &ears{}
	s := mustOpen(t, d, e.on(manual(clock)), bare)
	require.NoError(t, s.Set("x", "y", never))
	require.NoError(t, s.FlushAll())
	must(s.HSet("h", "f", "v", until(1000)))
	clock.Store(1000)
	s.Sweep()
	require.NoError(t, s.Close())
	assert.Equal(t, files, d.Files())

	s = mustOpen(t, diskWith(files, "", nil), manual(at(0)), realSizes)
	assert.Empty(t, contents(s))
	assert.Zero(t, s.DiskStats().Pending)
}
