//go:build unix

package server

import (
	"fmt"
	"syscall"

	"github.com/wilt/wilt/store"
)

func cpuInfo() []store.Pair {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	seconds := func(t syscall.Timeval) string { return fmt.Sprintf("%d.%06d", t.Sec, t.Usec) }
	return []store.Pair{word("used_cpu_sys", seconds(usage.Stime)), word("used_cpu_user", seconds(usage.Utime))}
}
