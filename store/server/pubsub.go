package server

import "github.com/wilt/wilt/store/command"

var pubsubFamily = family{
	{"CHANNELS", -2, (*conn).pubsubChannels, "[pattern]"},
	{"NUMSUB", -2, (*conn).pubsubNumSub, "[channel ...]"},
	{"NUMPAT", 2, (*conn).pubsubNumPat, ""},
}

func (c *conn) pubsubChannels(args []string) command.Reply {
	pattern := "*"
	if len(args) > 3 {
		return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", args[1])
	} else if len(args) == 3 {
		pattern = args[2]
	}
	var channels []command.Reply
	for _, channel := range c.server.hub.channels(pattern) {
		channels = append(channels, command.Bulk(channel))
	}
	return command.Array(channels...)
}

func (c *conn) pubsubNumSub(args []string) command.Reply {
	var counts []command.Reply
	for _, channel := range args[2:] {
		counts = append(counts, command.Bulk(channel), command.Integer(int64(c.server.hub.subscribers(channel))))
	}
	return command.Array(counts...)
}

func (c *conn) pubsubNumPat([]string) command.Reply {
	return command.Integer(int64(c.server.hub.count(byPattern)))
}
