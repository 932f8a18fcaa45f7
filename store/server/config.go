package server

import (
	"slices"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/glob"
)

// notifySetting is the only setting that a client can change.
const notifySetting = "notify-keyspace-events"

var configFamily = family{
	{"GET", -3, (*conn).configGet, "pattern [pattern ...]"},
	{"SET", -4, (*conn).configSet, notifySetting + " flags"},
}

func (s *Server) settings() []store.Pair {
	return []store.Pair{
		word("appendonly", s.appendOnly()),
		figure("databases", 1),
		figure("maxclients", s.opts.MaxConns),
		figure("maxmemory", s.store.Stats().MaxBytes),
		figure("maxmemory-clients", s.opts.MaxTotalBacklogBytes),
		{Name: notifySetting, Value: s.notifier.get().String()},
		figure("proto-max-bulk-len", s.opts.MaxBulkBytes),
		{Name: "save", Value: ""},
		figure("timeout", 0),
	}
}

// appendOnly agrees with INFO, in which a program that keeps a log says so.
func (s *Server) appendOnly() string {
	for _, section := range s.opts.Sections {
		if section.Name == "Persistence" && slices.Contains(section.Fields(), figure("aof_enabled", 1)) {
			return "yes"
		}
	}
	return "no"
}

func (c *conn) configGet(args []string) command.Reply {
	var items []command.Reply
	for _, setting := range c.server.settings() {
		for _, pattern := range args[2:] {
			if !glob.Match(strings.ToLower(pattern), setting.Name) {
				continue
			}
			if strings.EqualFold(pattern, setting.Name) {
				setting.Name = pattern // Redis repeats an exact name as it was sent
			}
			items = append(items, command.Bulk(setting.Name), command.Bulk(setting.Value))
			break
		}
	}
	return command.Map(items...)
}

func (c *conn) configSet(args []string) command.Reply {
	if len(args)%2 != 0 {
		return syntaxError()
	}
	failed := func(name, reason string) command.Reply {
		return command.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %s", name, reason)
	}
	for i := 2; i < len(args); i += 2 {
		name := args[i]
		switch {
		case !slices.ContainsFunc(c.server.settings(), func(p store.Pair) bool { return strings.EqualFold(p.Name, name) }):
			return command.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%.128s'", name)
		case !strings.EqualFold(name, notifySetting):
			return failed(name, "can't set immutable config")
		case i > 2:
			return failed(name, "duplicate parameter")
		}
	}
	flags, err := parseFlags(args[3])
	if err != nil {
		return failed(notifySetting, err.Error())
	}
	c.server.notifier.set(flags)
	return command.OK()
}
