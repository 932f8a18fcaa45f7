//go:build unix

package harness

import (
	"syscall"
	"time"
)

// processorTime returns what this process has used so far. Only Unix tells.
func processorTime() (used time.Duration, known bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}
