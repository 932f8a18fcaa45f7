package resp_test

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server/internal/resp"
	"github.com/stretchr/testify/require"
)

var (
	tight = resp.Limits{Args: 4, BulkBytes: 10, CommandBytes: 20, InlineBytes: 40}
	ample = resp.Limits{Args: 1 << 30, BulkBytes: 1 << 30, CommandBytes: 1 << 30, InlineBytes: 1 << 20}
)

// readAll returns the commands in input, and the protocol error after them.
func readAll(input io.Reader, limits resp.Limits) (commands [][]string, malformed resp.ProtocolError) {
	reader := resp.NewReader(input, command.Split)
	for {
		args, err := reader.Next(limits)
		if err != nil {
			errors.As(err, &malformed)
			return commands, malformed
		}
		commands = append(commands, slices.Clone(args))
	}
}

func encode(t testing.TB, commands ...[]string) *bytes.Buffer {
	var out bytes.Buffer
	w := resp.NewWriter(&out)
	for _, args := range commands {
		w.Number(resp.Array, int64(len(args)))
		for _, arg := range args {
			w.Blob(resp.Bulk, arg)
		}
	}
	require.NoError(t, w.Flush())
	return &out
}

const notHTTP = "this port speaks the Redis protocol, not HTTP"

var cases = []struct {
	input string
	want  [][]string
	err   resp.ProtocolError
}{
	{input: "*2\r\n$3\r\nGET\r\n$0\r\n\r\n*1\r\n$3\r\n\r\n\x00\r\n", want: [][]string{{"GET", ""}, {"\r\n\x00"}}},
	{input: "*0\r\n*-1\r\n\r\n \t\nPING\n", want: [][]string{{"PING"}}},
	{input: "\uFEFFset\t'a b' \"\\x00\"\r\n", want: [][]string{{"set", "a b", "\x00"}}},
	{input: "SET a \"HTTP/1.1\"\nGET HTTP/1.1\n", want: [][]string{{"SET", "a", "HTTP/1.1"}, {"GET", "HTTP/1.1"}}},
	{input: "*2\r\n$3\r\nDEL\r\n$2\r\na"},
	{input: "FLUSHALL"},

	{input: "*x\r\n", err: "invalid multibulk length"},
	{input: "*01\r\n", err: "invalid multibulk length"},
	{input: "*-0\r\n", err: "invalid multibulk length"},
	{input: "*-\r\n", err: "invalid multibulk length"},
	{input: "*\r\n", err: "invalid multibulk length"},
	{input: "*1\n", err: "invalid multibulk length"},
	{input: "*18446744073709551617\r\n", err: "invalid multibulk length"},
	{input: "*" + strings.Repeat("1", 31), err: "invalid multibulk length"},
	{input: "*1\r\n+", err: "expected '$', got '+'"},
	{input: "*1\r\n$-1\r\n", err: "invalid bulk length"},
	{input: "*1\r\n$+1\r\n", err: "invalid bulk length"},
	{input: "*1\r\n$4294967297\r\n", err: "invalid bulk length"},
	{input: "*1\r\n$1\r\nabc", err: "bulk string is not followed by CRLF"},
	{input: "PING\nGET \"a\n", want: [][]string{{"PING"}}, err: "unbalanced quotes in request"},
	{input: "\x16\x03\x01\x02\x00\x01\nFLUSHALL\n", err: "zero byte in inline request"},
	{input: "*1\r\n$01\r\na\r\n", err: "invalid bulk length"},
	{input: "*1\r\n$\r\n\r\n", err: "invalid bulk length"},

	{input: "*4\r\n"},
	{input: "*5\r\n", err: "invalid multibulk length"},
	{input: "*1\r\n$10\r\n"},
	{input: "*1\r\n$11\r\n", err: "invalid bulk length"},
	{input: "*3\r\n$10\r\n0123456789\r\n$9\r\n012345678\r\n$1\r\n"},
	{input: "*3\r\n$10\r\n0123456789\r\n$9\r\n012345678\r\n$2\r\n", err: "too big request"},
	{input: strings.Repeat(" ", 39) + "a\r\n", want: [][]string{{"a"}}},
	{input: strings.Repeat(" ", 41), err: "too big inline request"},
	{input: "a b c d e\n", err: "invalid multibulk length"},
	{input: "0123456789a\n", err: "invalid bulk length"},
	{input: "0123456789 0123456789 a\n", err: "too big request"},

	{input: "GET / HTTP/1.1\r\n", err: notHTTP},
	{input: "SET /a HTTP/1.0\n", err: notHTTP},
	{input: "PRI * HTTP/2.0\r\n", err: notHTTP},
	{input: "post /\r\n", err: notHTTP},
	{input: "host:a\r\n", err: notHTTP},
}

func TestReader(t *testing.T) {
	for _, c := range cases {
		for _, input := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
			got, err := readAll(input, tight)
			require.Equal(t, c.err, err, "%q", c.input)
			require.Equal(t, c.want, got, "%q", c.input)
		}
	}
}

func TestEachLimitHoldsAloneForACommandThatArrivesWhole(t *testing.T) {
	for want, limits := range map[resp.ProtocolError]resp.Limits{
		"invalid multibulk length": {Args: 1, BulkBytes: 99, CommandBytes: 99},
		"invalid bulk length":      {Args: 99, BulkBytes: 2, CommandBytes: 99},
		"too big request":          {Args: 99, BulkBytes: 99, CommandBytes: 3},
	} {
		_, err := readAll(encode(t, []string{"GET", "a"}), limits)
		require.Equal(t, want, err)
	}
}

func TestAheadShowsTheKeysThatHaveArrivedAndTakesNothing(t *testing.T) {
	input := encode(t, []string{"GET", "a"}, []string{"PING"}, []string{"SET", "b", "1"}).String() + "*2\r\n$3\r\nGET\r\n$1\r\nc"
	reader := resp.NewReader(strings.NewReader(input), command.Split)
	keys, commands := reader.Ahead(make([][]byte, 0, 8))
	require.Equal(t, [][]byte{[]byte("a"), []byte("b")}, keys)
	require.Equal(t, 3, commands)
	args, err := reader.Next(ample)
	require.NoError(t, err)
	require.Equal(t, []string{"GET", "a"}, args)
}

func TestArgumentsAroundTheSizeOfTheBuffer(t *testing.T) {
	var commands [][]string
	text := strings.Repeat("0123456789\r\n!", 100_000)
	for _, size := range []int{16 << 10, 32 << 10, 1 << 20} {
		for offset := -4; offset <= 4; offset++ {
			commands = append(commands, []string{"SET", text[:size+offset], "after"})
		}
	}
	got, err := readAll(iotest.HalfReader(encode(t, commands...)), ample)
	require.Empty(t, err)
	require.True(t, slices.EqualFunc(commands, got, slices.Equal))
}

func TestAnnouncedLengthsAllocateNothing(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readAll(strings.NewReader("*1000000000\r\n$1000000000\r\nabc"), ample)
	runtime.ReadMemStats(&after)
	require.Empty(t, err)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func TestACommandCostsOneAllocation(t *testing.T) {
	one := encode(t, []string{"HSETEX", "key", "EX", "60", "FIELDS", "1", "field", "value"}).String()
	reader := resp.NewReader(strings.NewReader(strings.Repeat(one, 1001)), command.Split)
	var err error
	require.Equal(t, 1.0, testing.AllocsPerRun(1000, func() { _, err = reader.Next(ample) }))
	require.NoError(t, err)
}

func FuzzReader(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, limits := range []resp.Limits{tight, ample} {
			commands, err := readAll(bytes.NewReader(input), limits)
			for _, args := range commands {
				require.NotEmpty(t, args)
				require.LessOrEqual(t, len(args), limits.Args)
				require.LessOrEqual(t, len(strings.Join(args, "")), min(limits.CommandBytes, len(input)))
				for _, arg := range args {
					require.LessOrEqual(t, len(arg), limits.BulkBytes)
				}
			}

			trickled, trickledErr := readAll(iotest.OneByteReader(bytes.NewReader(input)), limits)
			require.Equal(t, commands, trickled, "how the input is cut into packets must not matter")
			require.Equal(t, err, trickledErr)

			again, err := readAll(encode(t, commands...), limits)
			require.Empty(t, err)
			require.Equal(t, commands, again)
		}
	})
}
