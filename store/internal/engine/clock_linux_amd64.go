//go:build !faketime

package engine

import (
	"syscall"

	"github.com/wilt/wilt/store/internal/deadline"
)

// wallNow reads the wall clock alone, through the vDSO. time.Now also reads the
// monotonic clock, and takes twice as long.
func wallNow() deadline.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // fails only for a bad pointer
	return deadline.FromUnixMilli(now.Sec*1000 + now.Usec/1000)
}
