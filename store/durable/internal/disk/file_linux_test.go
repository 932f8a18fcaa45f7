package disk

import (
	"os"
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
	f, err := OS(t.TempDir()).Edit("f", 0)
	require.NoError(t, err)
	defer f.Close()
	assert.ErrorIs(t, f.Sync(), syscall.EIO)
}

func TestAFaultInTheMappingEndsNoProcess(t *testing.T) {
	dir := OS(t.TempDir())
	f, err := dir.Edit("f", 1<<20)
	require.NoError(t, err)
	defer f.Close()
	write := func(text string) {
		_, err := f.WriteAt([]byte(text), 0)
		require.NoError(t, err)
		data, err := os.ReadFile(dir.Path("f"))
		require.NoError(t, err)
		assert.Equal(t, text, string(data))
	}
	write("by a system call")
	write("by way of memory")
	require.NoError(t, os.Truncate(dir.Path("f"), 0)) // so that the kernel refuses the page
	write("after the fault!")
}
