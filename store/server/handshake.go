package server

import (
	"math"
	"strings"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/number"
)

const (
	serverName = "wilt"
	// redisVersion is the release whose behaviour the server has. Clients
	// choose their commands by it.
	redisVersion = "8.8.0"
)

func (c *conn) hello(args []string) command.Reply {
	version := c.protocol()
	if len(args) > 1 {
		var ok bool
		if version, ok = number.ParseInt(args[1]); !ok {
			return command.Errorf("ERR Protocol version is not an integer or out of range")
		}
		if version != 2 && version != 3 {
			return command.Errorf("NOPROTO unsupported protocol version")
		}
	}
	var credentials []string
	name := c.labels.name
	for rest := args[min(2, len(args)):]; len(rest) > 0; {
		switch {
		case strings.EqualFold(rest[0], "AUTH") && len(rest) >= 3:
			credentials, rest = rest[1:3], rest[3:]
		case strings.EqualFold(rest[0], "SETNAME") && len(rest) >= 2:
			if name, rest = rest[1], rest[2:]; !isLabel(name) {
				return badLabel("Client names")
			}
		default:
			return command.Errorf("ERR Syntax error in HELLO option '%.128s'", rest[0])
		}
	}
	if credentials != nil {
		if reply := c.logIn(credentials[0], credentials[1]); reply.Kind == command.KindError {
			return reply
		}
	}
	if !c.authenticated {
		return command.Errorf("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	c.labels.name, c.encoder.resp3 = strings.Clone(name), version == 3
	return command.Map(
		command.Bulk("server"), command.Bulk(serverName),
		command.Bulk("version"), command.Bulk(redisVersion),
		command.Bulk("proto"), command.Integer(version),
		command.Bulk("id"), command.Integer(c.id),
		command.Bulk("mode"), command.Bulk(c.server.mode()),
		command.Bulk("role"), command.Bulk("master"),
		command.Bulk("modules"), command.Array(),
	)
}

func (c *conn) protocol() int64 {
	if c.encoder.resp3 {
		return 3
	}
	return 2
}

func (c *conn) selectDB(args []string) command.Reply {
	switch index, ok := number.ParseInt(args[1]); {
	case !ok:
		return notAnInteger()
	case index < math.MinInt32 || index > math.MaxInt32:
		return command.Errorf("ERR value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case index != 0 && c.server.opts.Cluster:
		return command.Errorf("ERR SELECT is not allowed in cluster mode")
	case index != 0:
		return command.Errorf("ERR DB index is out of range: wilt has only database 0")
	default:
		return command.OK()
	}
}

func (c *conn) reset([]string) command.Reply {
	c.session.Reset()
	c.setTracking(nil)
	c.unsubscribeAll()
	c.encodeMessages()
	c.labels.name, c.encoder.resp3 = "", false
	c.setAuthenticated(c.server.opts.Password == "")
	return command.Status("RESET")
}

func (c *conn) quit([]string) command.Reply {
	c.setTracking(nil)
	c.unsubscribeAll()
	c.encodeMessages()
	c.leaving = true
	return command.OK()
}
