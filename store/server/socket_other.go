//go:build !unix

package server

import "net"

func nonblockingWriter(net.Conn) func([]byte) int { return nil }

func directReader(socket net.Conn) func([]byte) (int, error) { return socket.Read }
