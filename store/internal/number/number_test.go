package number

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseIntTakesOneSpelling(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "-1": -1, "9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64} {
		got, ok := ParseInt(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "-", "-0", "+1", "01", " 1", "1 ", "1_0", "1.0", "9223372036854775808"} {
		_, ok := ParseInt(text)
		assert.False(t, ok, text)
	}
}

func float(t *testing.T, text string) Float {
	f, ok := ParseFloat(text)
	require.True(t, ok, text)
	return f
}

func TestSumsAreThoseOfRedis(t *testing.T) {
	for _, c := range [][3]string{
		{"0.1", "0.2", "0.3"},
		{"5.0e3", "2.0e2", "5200"},
		{"1e20", "0.5", "100000000000000000000"},
		{"0x1p4", "-16", "0"},
		{"0", "-1e-30", "0"},
		{".5", "+1.", "1.5"},
	} {
		sum, finite := float(t, c[0]).Add(float(t, c[1]))
		assert.True(t, finite)
		assert.Equal(t, c[2], sum.String())
	}
	for _, c := range [][2]string{{"1e4932", "1e4932"}, {"inf", "-inf"}, {"1", "Infinity"}} {
		_, finite := float(t, c[0]).Add(float(t, c[1]))
		assert.False(t, finite, c)
	}
}

func TestParseFloatRefuses(t *testing.T) {
	for _, text := range []string{"", ".", "nan", " 1", "1 ", "1e", "1e4933", "1e-5000", "1e99999999999999999999", "İnf", strings.Repeat("0", 6000)} {
		_, ok := ParseFloat(text)
		assert.False(t, ok, text)
	}
}

func TestAddInt(t *testing.T) {
	const top, bottom = math.MaxInt64, math.MinInt64
	for _, c := range []struct {
		old, delta   int64
		bounds       Bounds[int64]
		value, added int64
		outcome      Outcome
	}{
		{1, 2, Bounds[int64]{3, 3, false}, 3, 2, Applied},
		{12, 5, Bounds[int64]{bottom, 3, false}, 12, 0, Rejected},
		{12, 5, Bounds[int64]{bottom, 3, true}, 3, -9, Applied},
		{3, 5, Bounds[int64]{100, top, true}, 100, 97, Applied},
		{top, 1, AnyInt(), top, 0, Rejected},
		{top - 1, 5, Bounds[int64]{bottom, top, true}, top, 1, Applied},
		{bottom + 1, -5, Bounds[int64]{bottom, top, true}, bottom, -1, Applied},
		{top, 1, Bounds[int64]{bottom, -5, true}, top, 0, Overflowed},
	} {
		value, added, outcome := AddInt(c.old, c.delta, c.bounds)
		assert.Equal(t, [3]int64{c.value, c.added, int64(c.outcome)}, [3]int64{value, added, int64(outcome)}, "%+v", c)
	}
}

func TestAddFloat(t *testing.T) {
	bounds := AnyFloat()
	_, _, outcome := AddFloat(float(t, "1e4932"), float(t, "1e4932"), bounds)
	assert.Equal(t, Rejected, outcome)

	bounds.Saturate, bounds.High = true, float(t, "inf")
	_, _, outcome = AddFloat(float(t, "1e4932"), float(t, "1e4932"), bounds)
	assert.Equal(t, Overflowed, outcome)

	bounds.High = float(t, "0.4")
	value, added, outcome := AddFloat(float(t, "0.3"), float(t, "0.2"), bounds)
	assert.Equal(t, Applied, outcome)
	assert.Equal(t, "0.4 0.1", value.String()+" "+added.String())
}
