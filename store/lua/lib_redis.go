package lua

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"log/slog"
	"strings"

	"github.com/wilt/wilt/store/command"
	vm "github.com/yuin/gopher-lua"
)

var redisLibrary = library{
	"call":         func(c call) int { return runCommand(c, true) },
	"pcall":        func(c call) int { return runCommand(c, false) },
	"error_reply":  errorReply,
	"status_reply": statusReply,
	"sha1hex":      sha1Hex,
	"setresp":      setProtocol,
	"log":          logMessage,
	// There is no replica to leave out and no debugger, and the log has all effects.
	"replicate_commands": func(c call) int { return c.give(vm.LTrue) },
	"set_repl":           func(call) int { return 0 },
	"breakpoint":         func(c call) int { return c.give(vm.LFalse) },
	"debug":              func(call) int { return 0 },
}

var redisConstants = constants{
	"REDIS_VERSION": vm.LString("8.8.0"), "REDIS_VERSION_NUM": vm.LNumber(0x08_08_00),
	"LOG_DEBUG": vm.LNumber(0), "LOG_VERBOSE": vm.LNumber(1), "LOG_NOTICE": vm.LNumber(2), "LOG_WARNING": vm.LNumber(3),
	"REPL_NONE": vm.LNumber(0), "REPL_AOF": vm.LNumber(1), "REPL_SLAVE": vm.LNumber(2), "REPL_REPLICA": vm.LNumber(2),
	"REPL_ALL": vm.LNumber(3),
}

// runCommand is redis.call if throws is true, and else redis.pcall.
func runCommand(c call, throws bool) int {
	reply := c.commandReply()
	value := c.fromReply(&reply)
	if throws && reply.Kind == command.KindError {
		c.raise(value)
	}
	return c.give(value)
}

func (c call) commandReply() command.Reply {
	if c.GetTop() == 0 {
		return command.Errorf("ERR Please specify at least one argument for this redis lib call")
	}
	args := make([]string, c.GetTop())
	for i := range args {
		switch arg := c.Get(i + 1).(type) {
		case vm.LString:
			args[i] = string(arg)
		case vm.LNumber:
			args[i] = formatExactly(float64(arg))
		default:
			return command.Errorf("ERR Lua redis lib command arguments must be strings or integers")
		}
	}
	reply, stop := c.machine.job.Do(args)
	if stop {
		c.machine.stop(c.LState, reply)
		c.step()
	}
	return reply
}

// refuse throws an error as a command's, without the script's position.
func (c call) refuse(message string) { c.raise(c.record("err", vm.LString("ERR "+message))) }

func statusReply(c call) int {
	if c.GetTop() != 1 || c.Get(1).Type() != vm.LTString {
		return c.give(c.record("err", vm.LString("ERR wrong number or type of arguments")))
	}
	return c.give(c.record("ok", c.Get(1)))
}

func errorReply(c call) int {
	if c.GetTop() != 1 || c.Get(1).Type() != vm.LTString {
		return statusReply(c)
	}
	code, message, coded := strings.Cut(strings.TrimPrefix(beforeZero(c.text(1)), "-"), " ")
	if !coded {
		code, message = "ERR", code
	}
	return c.give(c.record("err", c.join([]string{code, strings.Trim(message, "\r\n")}, " ")))
}

func sha1Hex(c call) int {
	if c.GetTop() != 1 {
		c.refuse("wrong number of arguments")
	}
	text, _ := asText(c.Get(1))
	sum := sha1.Sum([]byte(text))
	return c.give(vm.LString(hex.EncodeToString(sum[:])))
}

func setProtocol(c call) int {
	if c.GetTop() != 1 {
		c.refuse("redis.setresp() requires one argument.")
	}
	n, _ := asNumber(c.Get(1))
	version := toInt64(n)
	if version != 2 && version != 3 {
		c.refuse("RESP version must be 2 or 3.")
	}
	c.machine.resp3 = version == 3
	return 0
}

// logLevels are those of LOG_DEBUG to LOG_WARNING.
var logLevels = []slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}

// maxLogBytes is how much one run may log. Messages wait in memory for its end,
// since a logger may wait for a disk.
const maxLogBytes = 1 << 20

func logMessage(c call) int {
	if c.GetTop() < 2 {
		c.refuse("redis.log() requires two arguments or more.")
	}
	n, ok := asNumber(c.Get(1))
	if !ok {
		c.refuse("First argument must be a number (log level).")
	}
	level := toInt64(n)
	if level < 0 || level >= int64(len(logLevels)) {
		c.refuse("Invalid log level.")
	}
	var words []string
	for i := 2; i <= c.GetTop(); i++ {
		if word, ok := asText(c.Get(i)); ok {
			words = append(words, word)
		}
	}
	m, message := c.machine, c.join(words, " ").String()
	if size := valueBytes + len(message); size <= maxLogBytes-m.logged {
		m.logged += size
		logger, sha := cmp.Or(m.Logger, slog.Default()), m.job.SHA
		m.job.After(func() {
			logger.Log(context.Background(), logLevels[level], "wilt: a script logged", "script", sha, "text", message)
		})
	}
	return 0
}
