package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// golden is what testdata/v1.snapshot holds. Neither may ever change.
var golden = []Record{
	{Kind: String, Name: "plain", Value: "value"},
	{Kind: String, Name: "", Value: ""},
	{Kind: String, Name: "\x00\r\n\xff", Value: "\n\r\n\x1a", Deadline: 4102444800123, HasDeadline: true},
	{Kind: String, Name: "latest", Value: strings.Repeat("0123456789", 20), Deadline: math.MaxInt64, HasDeadline: true},
	{Kind: String, Name: "earliest", Value: "gone", Deadline: math.MinInt64, HasDeadline: true},
	{Kind: Hash, Name: "session", Deadline: 4102444900000, HasDeadline: true},
	{Kind: Field, Name: "user", Value: "42"},
	{Kind: Field, Name: "token", Value: "abc", Deadline: 4102444800001, HasDeadline: true},
	{Kind: Field, Name: "", Value: "", Deadline: 1<<46 - 1, HasDeadline: true},
	{Kind: Field, Name: "epoch", Value: "gone", Deadline: 0, HasDeadline: true},
	{Kind: Hash, Name: "lasting"},
	{Kind: Field, Name: "f", Value: "v"},
}

func encode(t testing.TB, records ...Record) []byte {
	var buf bytes.Buffer
	w := NewWriter(&buf)
	for _, r := range records {
		require.NoError(t, w.Write(r))
	}
	require.NoError(t, w.Close())
	return buf.Bytes()
}

func decodeFrom(src io.Reader) ([]Record, error) {
	r := NewReader(src)
	records := []Record{}
	for {
		rec, err := r.Next()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return records, err
		}
		records = append(records, rec)
	}
}

func decode(data []byte) ([]Record, error) { return decodeFrom(bytes.NewReader(data)) }

// frame follows the manual rather than the Writer. It returns the header, a
// block for each payload, and the end.
func frame(formatVersion uint32, payloads ...string) [][]byte {
	var summed []byte
	seal := func(b []byte) []byte {
		summed = append(summed, b...)
		return binary.BigEndian.AppendUint32(b, crc32.Checksum(summed, crc32.MakeTable(crc32.Castagnoli)))
	}
	parts := [][]byte{seal(binary.BigEndian.AppendUint32([]byte("WILTSNAP"), formatVersion))}
	for _, p := range append(payloads, "") {
		parts = append(parts, seal(append(binary.BigEndian.AppendUint32(nil, uint32(len(p))), p...)))
	}
	return parts
}

func framed(payloads ...string) []byte { return slices.Concat(frame(1, payloads...)...) }

func payload(oneBlock []byte) string { return string(oneBlock[20 : len(oneBlock)-12]) }

// chopped is the golden records in blocks of n bytes.
func chopped(t testing.TB, n int) []byte {
	var payloads []string
	for p := range slices.Chunk([]byte(payload(encode(t, golden...))), n) {
		payloads = append(payloads, string(p))
	}
	return framed(payloads...)
}

func TestGoldenFile(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.snapshot")
	require.NoError(t, err)
	got, err := decode(data)
	require.NoError(t, err)
	assert.Equal(t, golden, got)
	assert.Equal(t, data, encode(t, golden...))
}

func TestBytesAreAsDocumented(t *testing.T) {
	assert.Equal(t, framed(), encode(t))
	assert.Equal(t, framed("\x01\x01a\x01b\x02\x01h\x83\xd0\x0f\x01f\x01v"), encode(t,
		Record{Kind: String, Name: "a", Value: "b"},
		Record{Kind: Hash, Name: "h"},
		Record{Kind: Field, Name: "f", Value: "v", Deadline: 1000, HasDeadline: true}))
}

func TestRecordsCrossBlocksAnywhere(t *testing.T) {
	for n := 1; n <= 16; n++ {
		got, err := decodeFrom(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(chopped(t, n)))))
		require.NoError(t, err)
		require.Equal(t, golden, got)
	}
	for _, blocks := range []int{1, 3} {
		for n := blocks*maxPayload - 24; n <= blocks*maxPayload; n++ {
			want := append([]Record{{Kind: String, Name: "k", Value: strings.Repeat("x", n)}}, golden[2])
			got, err := decode(encode(t, want...))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
}

func TestDamageIsRefusedBeforeItIsHandedOut(t *testing.T) {
	refused := func(data []byte, what string, at int) {
		got, err := decode(data)
		require.ErrorIs(t, err, ErrBad, "%s at %d", what, at)
		require.NotContains(t, err.Error(), "newer", "%s at %d", what, at)
		require.Equal(t, golden[:len(got)], got, "%s at %d", what, at)
	}
	for _, data := range [][]byte{encode(t, golden...), chopped(t, 50)} {
		for i := range data {
			refused(data[:i], "cut", i)
			refused(slices.Delete(slices.Clone(data), i, i+1), "byte lost", i)
			for _, mask := range []byte{1, 2, 4, 8, 16, 32, 64, 128, 255} {
				flipped := slices.Clone(data)
				flipped[i] ^= mask
				refused(flipped, "flip", i)
			}
		}
		refused(append(slices.Clone(data), 0), "byte added", len(data))
	}
}

func TestBlocksAreValidOnlyInTheirPlace(t *testing.T) {
	parts := frame(1, "\x01\x01a\x00", "\x01\x01b\x00", "\x01\x01c\x00", "\x01\x01d\x00")
	_, err := decode(slices.Concat(parts...))
	require.NoError(t, err)
	for i := range parts {
		for j := range i {
			swapped := slices.Clone(parts)
			swapped[i], swapped[j] = swapped[j], swapped[i]
			for _, edited := range [][][]byte{
				swapped,
				slices.Delete(slices.Clone(parts), j, i),
				slices.Insert(slices.Clone(parts), i, parts[j]),
			} {
				_, err := decode(slices.Concat(edited...))
				require.ErrorIs(t, err, ErrBad, "blocks %d and %d", j, i)
			}
		}
	}
}

func TestRefusalNamesTheCause(t *testing.T) {
	tooLate := string(binary.AppendVarint(nil, 1<<46))
	tooLong := string(binary.AppendUvarint(nil, 512<<20+1))
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"cut short after 0 bytes", nil},
		{"not a wilt snapshot", []byte("hi")},
		{"not a wilt snapshot", []byte("SET key value\nGET key\n")},
		{"version 3 needs a newer release", slices.Concat(frame(3)...)},
		{"no format version 0", slices.Concat(frame(0)...)},
		{"data follows the end", append(framed(), framed()...)},
		{"block at byte 16 is damaged", framed(strings.Repeat("x", maxPayload+1))},
		{"unknown kind 5", framed("\x05\x00\x00")},
		{"expiries in version 1", framed("\x04\x00\x00")},
		{"expiries after a key", slices.Concat(frame(2, "\x01\x00\x00\x04\x00\x00")...)},
		{"a field outside a hash", framed("\x03\x00\x00")},
		{"a field outside a hash", framed("\x02\x00\x03\x00\x00\x01\x00\x00\x03\x00\x00")},
		{"a hash without fields", framed("\x02\x00")},
		{"a hash without fields", framed("\x02\x00\x01\x00\x00")},
		{"a field deadline of 70368744177664", framed("\x02\x00\x83" + tooLate + "\x00\x00")},
		{"a string of 536870913 bytes", framed("\x01" + tooLong)},
		{"a number past 64 bits", framed("\x01" + strings.Repeat("\xff", 11))},
		{"the last record is incomplete", framed("\x01\x01a\x05b")},
		{"the last record is incomplete", framed("\x81\x80")},
	} {
		_, err := decode(c.data)
		assert.ErrorIs(t, err, ErrBad, c.want)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestFalseLengthAllocatesNothing(t *testing.T) {
	data := framed("\x01"+string(binary.AppendUvarint(nil, 512<<20)), "some bytes")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := decode(data)
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, ErrBad)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2*maxPayload))
}

func TestInputErrorsPassThrough(t *testing.T) {
	data := chopped(t, 50)
	for i := range len(data) + 1 {
		_, err := decodeFrom(io.MultiReader(bytes.NewReader(data[:i]), iotest.ErrReader(io.ErrUnexpectedEOF)))
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.NotErrorIs(t, err, ErrBad)
	}
}

func TestWriterRefusesWhatReaderWould(t *testing.T) {
	hash := Record{Kind: Hash, Name: "h"}
	for _, records := range [][]Record{
		{{}},
		{{Kind: Field}},
		{hash},
		{hash, hash, {Kind: Field}},
		{{Kind: Hash, Value: "v"}, {Kind: Field}},
		{hash, {Kind: Field, Deadline: 1 << 46, HasDeadline: true}},
	} {
		var buf bytes.Buffer
		w := NewWriter(&buf)
		for _, r := range records {
			_ = w.Write(r) // Close repeats the error.
		}
		require.ErrorContains(t, w.Close(), "cannot hold", "%v", records)
		_, err := decode(buf.Bytes())
		require.ErrorIs(t, err, ErrBad)
	}
}

func TestOutputErrorIsFinal(t *testing.T) {
	r, dst := io.Pipe()
	require.NoError(t, r.Close())
	w := NewWriter(dst)
	assert.ErrorIs(t, w.Write(Record{Kind: String, Value: strings.Repeat("x", maxPayload)}), io.ErrClosedPipe)
	assert.ErrorIs(t, w.Close(), io.ErrClosedPipe)
}

func manyFields(n int) []Record {
	var records []Record
	for i := range n {
		if i%10 == 0 {
			records = append(records, Record{Kind: Hash, Name: fmt.Sprintf("user:%07d", i/10)})
		}
		records = append(records, Record{Field, fmt.Sprintf("field:%02d", i%10), "sixteen bytes ok", 1.8e12, true})
	}
	return records
}

func writeAll(records []Record) {
	w := NewWriter(io.Discard)
	for _, r := range records {
		_ = w.Write(r)
	}
}

func readAll(data []byte) {
	r := NewReader(bytes.NewReader(data))
	for err := error(nil); err == nil; {
		_, err = r.Next()
	}
}

func TestAllocationsAreByTheBlock(t *testing.T) {
	records := manyFields(20_000)
	data := encode(t, records...)
	blocks := float64(len(data)/maxPayload + 1)
	assert.Less(t, testing.AllocsPerRun(3, func() { writeAll(records) }), 8.0)
	assert.Less(t, testing.AllocsPerRun(3, func() { readAll(data) }), 8+4*blocks)
}

func BenchmarkMillionFields(b *testing.B) {
	records := manyFields(1_000_000)
	data := encode(b, records...)
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			writeAll(records)
		}
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			readAll(data)
		}
	})
}

// FuzzReader reads its input as a file, and again as the payload of sound
// blocks, which takes the fuzzer past the checksums.
func FuzzReader(f *testing.F) {
	f.Add(encode(f, golden...), uint16(0))
	f.Add([]byte(payload(encode(f, golden...))), uint16(9))
	f.Fuzz(func(t *testing.T, data []byte, cut uint16) {
		at := min(int(cut), len(data))
		for _, input := range [][]byte{data, framed(string(data[:at]), string(data[at:]))} {
			records, err := decode(input)
			if err != nil {
				require.ErrorIs(t, err, ErrBad)
				continue
			}
			again, err := decode(encode(t, records...))
			require.NoError(t, err)
			require.Equal(t, records, again)
		}
	})
}
