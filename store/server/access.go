package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/netip"

	"github.com/wilt/wilt/store/command"
)

const defaultUser = "default"

// denial returns the error for a client that may not connect, or "".
func (s *Server) denial(socket net.Conn) string {
	if s.opts.Password != "" || s.opts.Unprotected || isLocal(socket) {
		return ""
	}
	s.firstDenial.Do(func() {
		s.opts.Logger.Warn("wilt: denying clients that are not on loopback, because no password is set", "first", socket.RemoteAddr())
	})
	return "DENIED This server has no password, so it serves only clients on loopback or a Unix socket. " +
		"Its program must set the option Password, or else Unprotected."
}

// isLocal reports whether the client is known to be on this machine.
func isLocal(socket net.Conn) bool {
	addr := socket.RemoteAddr()
	if addr == nil { // a Unix socket's client may have no name
		_, isUnix := socket.LocalAddr().(*net.UnixAddr)
		return isUnix
	}
	switch addr.Network() {
	case "unix", "unixpacket", "pipe":
		return true
	default:
		return ipOf(addr).Addr().IsLoopback()
	}
}

// ipOf returns the zero value for an address that is not an IP address and a port.
func ipOf(addr net.Addr) netip.AddrPort {
	if addr == nil {
		return netip.AddrPort{}
	}
	parsed, _ := netip.ParseAddrPort(addr.String())
	return parsed
}

func (c *conn) auth(args []string) command.Reply {
	switch {
	case len(args) > 3:
		return syntaxError()
	case len(args) == 3:
		return c.logIn(args[1], args[2])
	case c.server.opts.Password == "":
		return command.Errorf("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	default:
		return c.logIn(defaultUser, args[1])
	}
}

func (c *conn) logIn(user, password string) command.Reply {
	opts := &c.server.opts
	// Both are compared, so that the time taken does not say which was wrong.
	rightUser, rightPassword := sameSecret(user, opts.User), sameSecret(password, opts.Password)
	if !rightUser || !rightPassword && opts.Password != "" {
		return command.Errorf("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.setAuthenticated(true)
	return command.OK()
}

// sameSecret compares digests, since the comparison itself takes constant time
// only for equal lengths.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
