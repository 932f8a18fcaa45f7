package disk

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSyncReachesTheKernel(t *testing.T) {
	answers := []error{syscall.EINTR, syscall.EIO}
	defer func(old func(int) error) { fdatasync = old }(fdatasync)
	fdatasync = func(int) (err error) {
		err, answers = answers[0], answers[1:]
		return err
	}
	dir, err := Open(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	f, err := dir.Edit("f")
	require.NoError(t, err)
	defer f.Close()
	assert.ErrorIs(t, f.Sync(), syscall.EIO)
}
