package command

import (
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"strings"
)

// Interpreter is the language of EVAL, which package
// [github.com/wilt/wilt/store/lua] provides. The table has the rest of
// scripting: the commands, the cache, the flags and the transaction.
type Interpreter interface {
	// Compile may be called from many goroutines at once.
	Compile(source string) (Script, error)
}

// Script runs a compiled script, for many goroutines at once. It runs under the
// store's locks, so it must not wait. If undo is true, reply is an error and the
// script's writes are taken back.
type Script func(call *ScriptCall) (reply Reply, undo bool)

// ScriptCall is what one run of a [Script] is given. A run that names a key
// outside Keys is undone and repeated, so all its effects go through Do and After.
type ScriptCall struct {
	// SHA is the script's name, as SCRIPT LOAD gives it.
	SHA string
	// Keys and Args follow the script in EVAL.
	Keys, Args []string
	// Seed is for random numbers. A repeated run has the same.
	Seed uint64
	// Do runs a command, and keeps args. If stop is true, the script must end at
	// once with that reply, whatever it does to catch errors.
	Do func(args []string) (reply Reply, stop bool)
	// After has fn called once the store is unlocked, unless the run is repeated.
	After func(fn func())
}

// maxScriptBytes bounds the time of compiling, which cannot be interrupted.
const maxScriptBytes = 256 << 10

// compiled is a script with what its first line declares. It never changes.
type compiled struct {
	run      Script
	sha      string
	bytes    int  // of its source
	flagged  bool // it starts with #!lua
	noWrites bool
}

func shaOf(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}

func compile(language Interpreter, source, sha string) (*compiled, error) {
	if len(source) > maxScriptBytes {
		return nil, refusalf("ERR script is too large: the limit is %d bytes", maxScriptBytes)
	}
	c := &compiled{sha: sha, bytes: len(source), flagged: strings.HasPrefix(source, "#!")}
	if c.flagged {
		end := strings.IndexByte(source, '\n')
		if end < 0 {
			return nil, refusal("ERR Invalid script shebang")
		}
		flags, err := shebangFlags(source[:end])
		if err != nil {
			return nil, err
		}
		c.noWrites = slices.Contains(flags, "no-writes")
		source = source[end:] // the line break stays, so that lines keep their numbers
	}
	var err error
	if c.run, err = language.Compile(source); err != nil {
		return nil, refusalf("ERR Error compiling script (new function): %v", err)
	}
	return c, nil
}

// scriptFlags are all that Redis knows. Only the first means anything here.
var scriptFlags = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

func shebangFlags(line string) (flags []string, err error) {
	words, err := Split(line)
	if err != nil {
		return nil, refusal("ERR Invalid engine in script shebang")
	}
	if words[0] != "#!lua" {
		return nil, refusalEndingIn("ERR Unexpected engine in script shebang: ", words[0])
	}
	for _, option := range words[1:] {
		list, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return nil, refusalEndingIn("ERR Unknown lua shebang option: ", option)
		}
		if list == "" {
			continue
		}
		for flag := range strings.SplitSeq(list, ",") {
			if !slices.Contains(scriptFlags, flag) {
				return nil, refusalEndingIn("ERR Unexpected flag in script shebang: ", flag)
			}
			flags = append(flags, flag)
		}
	}
	return flags, nil
}
