//go:build (amd64 || arm64) && !race

package server

import (
	"syscall"
	"unsafe"
)

// These calls never block, so the scheduler need not be told of them. When it is, it
// wakes other threads to take over from the slower ones, which costs a tenth of a
// command that is not pipelined.

// longestUntold bounds such a call's bytes, since the collector has to wait for it.
const longestUntold = 64 << 10

func readNow(fd int, p []byte) (int, error) {
	if len(p) > longestUntold {
		return syscall.Read(fd, p)
	}
	return transfer(syscall.SYS_RECVFROM, fd, p)
}

func writeNow(fd int, p []byte) (int, error) {
	if len(p) > longestUntold {
		return syscall.Write(fd, p)
	}
	return transfer(syscall.SYS_SENDTO, fd, p)
}

func transfer(call uintptr, fd int, p []byte) (int, error) {
	// The listener's owner may have made the socket a blocking one, as File and Fd do.
	const flags = syscall.MSG_DONTWAIT | syscall.MSG_NOSIGNAL
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
