package resp_test

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/wilt/wilt/store/server/internal/resp"
	"github.com/stretchr/testify/require"
)

func TestWriter(t *testing.T) {
	var out strings.Builder
	w := resp.NewWriter(&out)
	w.Number(resp.Integer, math.MinInt64)
	w.Line(resp.Error, "ERR a\r\n+OK \xff")
	w.Line(resp.Null, "")
	w.Blob(resp.Bulk, "a\r\n")
	require.NoError(t, w.Flush())
	require.Equal(t, ":-9223372036854775808\r\n-ERR a  +OK \xff\r\n_\r\n$3\r\na\r\n\r\n", out.String())
}

func TestWriterKeepsItsFirstError(t *testing.T) {
	r, out := io.Pipe()
	require.NoError(t, r.Close())
	w := resp.NewWriter(out)
	w.Blob(resp.Bulk, strings.Repeat("x", 1<<20))
	w.Line(resp.Status, "OK")
	require.ErrorIs(t, w.Err(), io.ErrClosedPipe)
	require.ErrorIs(t, w.Flush(), io.ErrClosedPipe)
}
