package main

import "syscall"

// wallMilli reads the clock as cheaply as wilt does here.
func wallMilli() int64 {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // fails only for a bad pointer
	return now.Sec*1000 + now.Usec/1000
}
