package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
)

// handler runs a command or subcommand whose arity has been checked.
type handler = func(c *conn, args []string) command.Reply

func row(name string, arity int, inMulti command.InMulti, run handler, syntax, summary string) command.Row[*conn] {
	spec := command.Spec{Name: name, Arity: arity, Syntax: syntax, Summary: summary}
	return command.Row[*conn]{Spec: spec, InMulti: inMulti, Run: run}
}

func group(name string, rows ...command.Row[*conn]) []command.Row[*conn] {
	for i := range rows {
		rows[i].Group = name
	}
	return rows
}

var ownRows = slices.Concat(
	group("connection",
		row("HELLO", -1, command.Queued, (*conn).hello, "[protover [AUTH username password] [SETNAME name]]", "Chooses the protocol, and describes the server."),
		row("AUTH", -2, command.Queued, (*conn).auth, "[username] password", "Logs in."),
		row("SELECT", 2, command.Queued, (*conn).selectDB, "index", "Chooses database 0, the only one."),
		row("RESET", 1, command.Immediate, (*conn).reset, "", "Makes the connection as it was when new."),
		row("QUIT", -1, command.Immediate, (*conn).quit, "", "Closes the connection."),
		row("CLIENT", -2, command.Queued, clientFamily.run, "subcommand [argument ...]", "Names and describes the connection, and tracks what it caches.")),
	group("server",
		row("COMMAND", -1, command.Queued, (*conn).command, "[subcommand [argument ...]]", "Describes the commands."),
		row("CONFIG", -2, command.Queued, configFamily.run, "subcommand [argument ...]", "Shows settings, and switches notifications.")),
	group("pubsub",
		row("SUBSCRIBE", -2, command.Refused, byName.subscribe, "channel [channel ...]", "Listens to channels."),
		row("PSUBSCRIBE", -2, command.Refused, byPattern.subscribe, "pattern [pattern ...]", "Listens to the channels that match patterns."),
		row("UNSUBSCRIBE", -1, command.Refused, byName.unsubscribe, "[channel ...]", "Stops listening to channels."),
		row("PUNSUBSCRIBE", -1, command.Refused, byPattern.unsubscribe, "[pattern ...]", "Stops listening to patterns."),
		row("PUBLISH", 3, command.Queued, (*conn).publish, "channel message", "Sends a message to a channel's listeners."),
		row("PUBSUB", -2, command.Queued, pubsubFamily.run, "subcommand [argument ...]", "Lists channels, and counts their listeners.")),
)

func (s *Server) newTable() (*command.Table[*conn], error) {
	rows, scripts := slices.Concat(ownRows, standaloneRows), s.opts.Scripts
	families := map[string]family{"CLIENT": clientFamily, "COMMAND": commandFamily, "CONFIG": configFamily, "PUBSUB": pubsubFamily}
	if s.opts.Cluster {
		rows, families["CLUSTER"] = slices.Concat(ownRows, clusterRows), clusterFamily
		if scripts != nil {
			scripts = clusterScripts{scripts, s}
		}
	}
	for _, added := range s.opts.Rows {
		if added.Name == "" || added.Arity == 0 || added.Run == nil {
			return nil, fmt.Errorf("%w: row %q needs a Name, an Arity and a Run", store.ErrInvalidArgument, added.Name)
		}
		run := func(_ *conn, args []string) command.Reply { return added.Run(struct{}{}, args) }
		rows = append(rows, command.Row[*conn]{Spec: added.Spec, InMulti: added.InMulti, Run: run})
		delete(families, strings.ToUpper(added.Name))
	}
	intercept := func(c *conn, name string, args []string) (command.Reply, bool) {
		// Like a wrong command, a wrong subcommand is refused before it is queued.
		if len(args) > 1 && (name[0] == 'C' || name[0] == 'P') && families[name] != nil {
			if sub, refusal := families[name].find(args); sub == nil {
				return refusal, true
			}
			if name == "CLIENT" && c.session.InTransaction() {
				if refusal, refused := c.beforeQueueing(args); refused {
					return refusal, true
				}
			}
			name += "|" + args[1]
		}
		reply, answered := c.restrict(name, args)
		if !answered && s.opts.Cluster {
			return c.checkSlots(name, args)
		}
		return reply, answered
	}
	for _, section := range s.opts.Sections {
		if section.Fields == nil {
			return nil, fmt.Errorf("%w: section %q needs Fields", store.ErrInvalidArgument, section.Name)
		}
	}
	sections := append(s.infoSections(), s.opts.Sections...)
	return command.NewTable(s.store, command.Host[*conn]{Rows: rows, Sections: sections, Intercept: intercept,
		ReadOnly: s.opts.ReadOnly, Scripts: scripts, Foretell: (*conn).foretell}), nil
}

// restrict answers in place of the commands that the client's state rules out.
func (c *conn) restrict(name string, args []string) (reply command.Reply, answered bool) {
	switch {
	case !c.authenticated:
		switch name {
		case "AUTH", "HELLO", "QUIT", "RESET":
		default:
			return command.Errorf("NOAUTH Authentication required."), true
		}
	case c.subscriptions.count() > 0 && !c.encoder.resp3: // replies could not be told from messages
		switch name {
		case "SUBSCRIBE", "PSUBSCRIBE", "UNSUBSCRIBE", "PUNSUBSCRIBE", "QUIT", "RESET":
		case "PING":
			return subscribedPing(args), true
		default:
			return command.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
				strings.ToLower(name)), true
		}
	}
	return reply, false
}

// family is the subcommands of one command, without HELP, which all have.
type family []subcommand

type subcommand struct {
	name   string
	arity  int // as in command.Spec, counting the command's name too
	run    handler
	syntax string
}

func (f family) run(c *conn, args []string) command.Reply {
	run, refusal := f.find(args)
	if run == nil {
		return refusal
	}
	return run(c, args)
}

// find returns the handler for args, or nil and the reason.
func (f family) find(args []string) (handler, command.Reply) {
	for _, sub := range f.withHelp() {
		if !strings.EqualFold(sub.name, args[1]) {
			continue
		}
		if !hasArity(args, sub.arity) {
			return nil, command.WrongArity(args[0] + "|" + sub.name)
		}
		return sub.run, command.Reply{}
	}
	return nil, command.Errorf("ERR unknown subcommand '%.128s'. Try %s HELP.", args[1], strings.ToUpper(args[0]))
}

func (f family) withHelp() family {
	return append(slices.Clip(f), subcommand{"HELP", 2, f.help, ""})
}

func (f family) help(_ *conn, args []string) command.Reply {
	var lines []command.Reply
	for _, sub := range f.withHelp() {
		lines = append(lines, command.Status(strings.TrimSpace(strings.ToUpper(args[0])+" "+sub.name+" "+sub.syntax)))
	}
	return command.Array(lines...)
}

func hasArity(args []string, arity int) bool {
	return len(args) == arity || arity < 0 && len(args) >= -arity
}

func syntaxError() command.Reply { return command.Errorf("ERR syntax error") }

func notAnInteger() command.Reply {
	return command.Errorf("ERR value is not an integer or out of range")
}
