//go:build unix

package main

import (
	"syscall"
	"time"
)

func processorTime() (used time.Duration, known bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}
