//go:build unix

package server

import (
	"net"
	"syscall"
)

// descriptorOf returns nil for a wrapped connection, whose own methods must be called.
func descriptorOf(socket net.Conn) (raw syscall.RawConn) {
	switch socket.(type) {
	case *net.TCPConn, *net.UnixConn:
		raw, _ = socket.(syscall.Conn).SyscallConn()
	}
	return raw
}

// nonblockingWriter returns a function that writes what fits in the socket's
// buffer, or nil if there is no way. It takes an error for nothing written, and
// leaves it for an ordinary write to find.
func nonblockingWriter(socket net.Conn) func([]byte) int {
	raw := descriptorOf(socket)
	if raw == nil {
		return nil
	}
	var data []byte
	var written int
	write := func(fd uintptr) (done bool) {
		written, _ = writeNow(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(write)
		return max(written, 0)
	}
}

// directReader reads the socket with readNow where it can. It too leaves an error, or
// the end, for an ordinary read to find.
func directReader(socket net.Conn) func([]byte) (int, error) {
	raw := descriptorOf(socket)
	if raw == nil {
		return socket.Read
	}
	var room []byte
	var got int
	read := func(fd uintptr) (done bool) {
		var err error
		got, err = readNow(int(fd), room)
		return err != syscall.EAGAIN //nolint:errorlint // It is a bare Errno.
	}
	return func(p []byte) (int, error) {
		room, got = p, 0
		_ = raw.Read(read)
		if room = nil; got > 0 { // p may be a large argument, which is not to be kept
			return got, nil
		}
		return socket.Read(p)
	}
}
