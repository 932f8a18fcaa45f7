package harness

import (
	"errors"
	"flag"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(args string) (Options, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return Parse(flags, strings.Fields(args), "a", "b", "C")
}

func TestChosenSidesAlternate(t *testing.T) {
	for args, want := range map[string]string{"": "abCCbaabCCbaabC", "-rounds 3 -sides c,a": "aCCaaC"} {
		o, err := parse(args)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(slices.Collect(o.Turns("a", "b", "C")), ""))
	}
}

func TestSenselessFlagsAreRefused(t *testing.T) {
	for args, complaint := range map[string]string{
		"-rounds 0": "-rounds", "-sides d": `"d" is not one of a,b,C`, "-rows (": "missing closing", "speed": "unexpected argument",
	} {
		_, err := parse(args)
		assert.ErrorContains(t, err, complaint)
	}
	assert.ErrorContains(t, Options{}.Print(io.Discard, &Table{}), "nothing was measured")
}

func TestTableComparesMediansWithTheBestPeer(t *testing.T) {
	table := Table{Heading: "Call"}
	add := func(row, side string, unit Unit, samples ...float64) {
		for _, sample := range samples {
			table.Add(row, side, sample, unit)
		}
	}
	add("Time", "wilt", Nanoseconds, 9000, 100, 2000)
	add("Time", "a", Nanoseconds, 1, 400, 600, 9000)
	add("Time", "b", Nanoseconds, 3e9)
	add("Rate", "wilt", PerSecond, 1_200_000)
	add("Rate", "a", PerSecond, 50)
	add("Rate", "b", PerSecond, 400_000)
	add("Alone", "wilt", Bytes, 1100)
	add("Theirs", "b", Bytes, 200<<20)
	table.Compare("wilt")
	assert.Equal(t, `| Call   | wilt        | a      | b         | Against the best peer |
| ---    | --:         | --:    | --:       | --:                   |
| Time   | 2.00 µs     | 500 ns | 3.00 s    | 0.25×                 |
| Rate   | 1,200,000/s | 50.0/s | 400,000/s | 3.00×                 |
| Alone  | 1,100 B     |        |           |                       |
| Theirs |             |        | 200 MiB   |                       |
`, table.String())
}

func TestRateCountsEveryGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		call := func() error { time.Sleep(4 * time.Millisecond); return nil }
		rate, err := Rate(999*time.Millisecond, call, call)
		require.NoError(t, err)
		assert.InDelta(t, 500, rate, 0.01)

		_, err = Rate(time.Hour, call, func() error { return errors.ErrUnsupported })
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	})
}

func TestRedisStartsAndStops(t *testing.T) {
	Need(t, "redis-server")
	s, err := StartRedis(t.Context(), "redis-server")
	require.NoError(t, err)
	assert.NoError(t, s.Ping(t.Context()).Err())
	s.Stop()
	assert.True(t, s.cmd.ProcessState.Exited())

	_, err = StartRedis(t.Context(), "redis-server", "--no-such-flag")
	assert.ErrorContains(t, err, "did not start")
}
