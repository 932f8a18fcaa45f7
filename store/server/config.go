package server

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/glob"
	"github.com/wilt/wilt/store/internal/number"
)

// The settings that a client can change.
const (
	notifySetting      = "notify-keyspace-events"
	trackedKeysSetting = "tracking-table-max-keys"
)

var configFamily = family{
	{"GET", -3, (*conn).configGet, "pattern [pattern ...]"},
	{"SET", -4, (*conn).configSet, notifySetting + " flags | " + trackedKeysSetting + " count"},
}

func (s *Server) settings() []store.Pair {
	core := engine.Of(s.store)
	options := &core.Options
	_, logged := core.Group.Log.(interface{ Save() error }) // A read-only view writes no log.
	return []store.Pair{
		word("appendonly", either(logged, "yes", "no")),
		word("cluster-enabled", either(s.opts.Cluster, "yes", "no")),
		figure("databases", 1),
		figure("maxclients", s.opts.MaxConns),
		figure("maxmemory", options.MaxBytes),
		word("maxmemory-policy", options.Eviction.RedisName()),
		figure("maxmemory-clients", s.opts.MaxTotalBacklogBytes),
		{Name: notifySetting, Value: s.notifier.get().String()},
		figure("proto-max-bulk-len", s.opts.MaxBulkBytes),
		{Name: "save", Value: ""},
		figure("timeout", 0),
		figure(trackedKeysSetting, s.invalidator.table.maxKeys.Load()),
	}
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
	var seen []string
	for i := 2; i < len(args); i += 2 {
		name := args[i]
		switch {
		case !slices.ContainsFunc(c.server.settings(), func(p store.Pair) bool { return strings.EqualFold(p.Name, name) }):
			return command.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%.128s'", name)
		case !strings.EqualFold(name, notifySetting) && !strings.EqualFold(name, trackedKeysSetting):
			return failed(name, "can't set immutable config")
		case slices.Contains(seen, strings.ToLower(name)):
			return failed(name, "duplicate parameter")
		}
		seen = append(seen, strings.ToLower(name))
	}
	changes := make([]func(), len(seen))
	for i, name := range seen {
		var err error
		if changes[i], err = c.server.parseSetting(name, args[3+2*i]); err != nil {
			return failed(name, err.Error())
		}
	}
	for _, apply := range changes {
		apply()
	}
	return command.OK()
}

// parseSetting returns what gives a setting its new value.
func (s *Server) parseSetting(name, value string) (apply func(), err error) {
	if name == notifySetting {
		flags, err := parseFlags(value)
		return func() { s.notifier.set(flags) }, err
	}
	switch most, ok := number.ParseInt(value); {
	case !ok:
		return nil, errors.New("argument couldn't be parsed into an integer")
	case most < 0:
		return nil, fmt.Errorf("argument must be between 0 and %d inclusive", int64(math.MaxInt64))
	default:
		return func() {
			s.invalidator.table.maxKeys.Store(most)
			s.invalidator.trim()
		}, nil
	}
}
