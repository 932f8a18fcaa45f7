//go:build (amd64 || arm64) && !race

package server

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// One that blocked would stop the whole process at the next collection.
func TestUntoldCallsDoNotBlockOnABlockingSocket(t *testing.T) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	defer func() { _, _ = syscall.Close(ends[0]), syscall.Close(ends[1]) }()

	untilRefused := func(call func(int, []byte) (int, error), fd int) (total int) {
		for p := make([]byte, longestUntold); ; {
			n, err := call(fd, p)
			if err != nil {
				require.ErrorIs(t, err, syscall.EAGAIN)
				return total
			}
			total += n
		}
	}
	written := untilRefused(writeNow, ends[0])
	require.Positive(t, written)
	require.Equal(t, written, untilRefused(readNow, ends[1]))
}
