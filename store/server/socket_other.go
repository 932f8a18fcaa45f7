//go:build !unix

package server

import "net"

func nonblockingWriter(net.Conn) func([]byte) int { return nil }
