//go:build unix

package server

import (
	"net"
	"syscall"
)

// nonblockingWriter returns a function that writes what fits in the socket's
// buffer. It takes an error for nothing written, and leaves it for an ordinary
// write to find. A wrapped connection gets nil, since its Write must be called.
func nonblockingWriter(socket net.Conn) func([]byte) int {
	switch socket.(type) {
	case *net.TCPConn, *net.UnixConn:
	default:
		return nil
	}
	raw, err := socket.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil
	}
	var data []byte
	var written int
	write := func(fd uintptr) (done bool) {
		written, _ = syscall.Write(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(write)
		return max(written, 0)
	}
}
