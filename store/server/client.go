package server

import (
	"fmt"
	"strings"
	"time"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server/internal/resp"
)

// labels is what a client has said about itself.
type labels struct {
	name, libName, libVersion string
}

var clientFamily = family{
	{"ID", 2, (*conn).clientID, ""},
	{"INFO", 2, (*conn).clientInfo, ""},
	{"GETNAME", 2, (*conn).clientGetName, ""},
	{"SETNAME", 3, (*conn).clientSetName, "name"},
	{"SETINFO", 4, (*conn).clientSetInfo, "LIB-NAME name | LIB-VER version"},
	{"TRACKING", -3, (*conn).clientTracking, "ON | OFF [REDIRECT id] [BCAST] [PREFIX prefix ...] [OPTIN | OPTOUT] [NOLOOP]"},
	{"CACHING", 3, (*conn).clientCaching, "YES | NO"},
	{"GETREDIR", 2, (*conn).clientGetRedir, ""},
	{"TRACKINGINFO", 2, (*conn).clientTrackingInfo, ""},
}

func (c *conn) clientID([]string) command.Reply { return command.Integer(c.id) }

// clientInfo has every figure that redis-py insists on. The client is neither idle
// nor queueing while this runs.
func (c *conn) clientInfo(args []string) command.Reply {
	unread, waiting := c.reader.Buffered(), c.account.balance()
	text := fmt.Sprintf("id=%d addr=%v laddr=%v name=%s age=%d idle=0 db=0 sub=%d psub=%d multi=-1 "+
		"qbuf=%d qbuf-free=%d argv-mem=%d obl=%d oll=%d omem=%d tot-mem=%d user=%s redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), c.labels.name, time.Since(c.started)/time.Second,
		len(c.subscriptions.topics[byName]), len(c.subscriptions.topics[byPattern]),
		unread, resp.BufferBytes-unread, len(args[0])+len(args[1]), c.encoder.Buffered(), c.outbox.segments(), waiting, 2*resp.BufferBytes+waiting,
		c.server.opts.User, c.redirectID(), c.protocol(), c.labels.libName, c.labels.libVersion)
	return command.Reply{Kind: command.KindVerbatim, Text: text}
}

func (c *conn) clientGetName([]string) command.Reply {
	if c.labels.name == "" {
		return command.Reply{Kind: command.KindNull}
	}
	return command.Bulk(c.labels.name)
}

func (c *conn) clientSetName(args []string) command.Reply {
	return setLabel(&c.labels.name, "Client names", args[2])
}

func (c *conn) clientSetInfo(args []string) command.Reply {
	switch option := args[2]; {
	case strings.EqualFold(option, "LIB-NAME"):
		return setLabel(&c.labels.libName, option, args[3])
	case strings.EqualFold(option, "LIB-VER"):
		return setLabel(&c.labels.libVersion, option, args[3])
	default:
		return command.Errorf("ERR Unrecognized option '%.128s'", option)
	}
}

func setLabel(label *string, what, text string) command.Reply {
	if !isLabel(text) {
		return badLabel(what)
	}
	*label = strings.Clone(text)
	return command.OK()
}

// isLabel reports whether text can stand in CLIENT INFO as one word.
func isLabel(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}

func badLabel(what string) command.Reply {
	return command.Errorf("ERR %s cannot contain spaces, newlines or special characters.", what)
}
