package command

import (
	"crypto/sha1"
	"math/rand/v2"
	"slices"
)

const errNoScript = refusal("NOSCRIPT No matching script. Please use EVAL.")

// scriptHandler does a scripting command's work on the cache, which no
// transaction can undo, and returns what is left to do on the data.
type scriptHandler func(cache *scriptCache, args []string) (*evaluation, error)

var scriptRows = []struct {
	name    string
	arity   int
	run     scriptHandler
	syntax  string
	summary string
}{
	{"EVAL", -3, evalForm{}.prepare, "script " + evalSyntax, "Runs a Lua script as one transaction."},
	{"EVAL_RO", -3, evalForm{readOnly: true}.prepare, "script " + evalSyntax, "Is EVAL, for a script that may not write."},
	{"EVALSHA", -3, evalForm{bySHA: true}.prepare, "sha1 " + evalSyntax, "Runs a script that has been sent before."},
	{"EVALSHA_RO", -3, evalForm{bySHA: true, readOnly: true}.prepare, "sha1 " + evalSyntax, "Is EVALSHA, for a script that may not write."},
	{"SCRIPT", -2, manageScripts, "LOAD script | EXISTS sha1 [sha1 ...] | FLUSH [ASYNC | SYNC]", "Keeps scripts for EVALSHA."},
}

const evalSyntax = "numkeys [key ...] [arg ...]"

// addScripts gives the table its scripting commands, if there is a language.
func (t *Table[C]) addScripts(language Interpreter) {
	if language == nil {
		return
	}
	t.scripts = &scriptCache{language: language}
	for _, row := range scriptRows {
		spec := Spec{Name: row.name, Arity: row.arity, Group: "scripting", Syntax: row.syntax, Summary: row.summary}
		t.entries[row.name] = &entry[C]{Spec: spec, onScript: row.run}
	}
}

// notInTable is the error for a command that the table lacks.
func notInTable(args []string) Reply {
	for _, row := range scriptRows {
		if is(args[0], row.name) {
			return Errorf("ERR unknown command '%s': to run scripts, set the option Scripts to an interpreter from package wilt/store/lua", args[0])
		}
	}
	return unknownCommand(args[0], args[1:])
}

// evalForm is one of the four commands that run a script.
type evalForm struct{ bySHA, readOnly bool }

func (f evalForm) prepare(cache *scriptCache, args []string) (*evaluation, error) {
	if f.bySHA && len(args[1]) != 2*sha1.Size {
		return nil, errNoScript
	}
	keys, rest, err := scriptOperands(args)
	if err != nil {
		return nil, err
	}
	var script *compiled
	if f.bySHA {
		if script = cache.find(args[1]); script == nil {
			return nil, errNoScript
		}
	} else if script, err = cache.add(args[1], false); err != nil {
		return nil, err
	}
	if f.readOnly && script.flagged && !script.noWrites {
		return nil, refusal("ERR Can not execute a script with write flag using *_ro command.")
	}
	return &evaluation{
		script:   script,
		readOnly: f.readOnly || script.noWrites,
		call:     ScriptCall{SHA: script.sha, Keys: keys, Args: rest, Seed: rand.Uint64()},
	}, nil
}

// scriptOperands divides what follows numkeys.
func scriptOperands(args []string) (keys, rest []string, err error) {
	n, err := parseInt(args[2])
	switch rest = args[3:]; {
	case err != nil:
		return nil, nil, err
	case n > int64(len(rest)):
		return nil, nil, refusal("ERR Number of keys can't be greater than number of args")
	case n < 0:
		return nil, nil, refusal("ERR Number of keys can't be negative")
	}
	return rest[:n], rest[n:], nil
}

// scriptSubcommand is a form of SCRIPT. Its arity counts both words.
type scriptSubcommand struct {
	Spec
	run func(cache *scriptCache, operands []string) (Reply, error)
}

var scriptSubcommands = []scriptSubcommand{
	{Spec{Name: "LOAD", Arity: 3}, loadScript},
	{Spec{Name: "EXISTS", Arity: -3}, scriptsExist},
	{Spec{Name: "FLUSH", Arity: -2}, flushScripts},
	{Spec{Name: "KILL", Arity: 2}, killScript},
	{Spec{Name: "HELP", Arity: 2}, scriptHelp},
}

func findScriptSubcommand(args []string) (*scriptSubcommand, error) {
	i := slices.IndexFunc(scriptSubcommands, func(sub scriptSubcommand) bool { return is(args[1], sub.Name) })
	if i < 0 {
		return nil, refusalf("ERR unknown subcommand '%s'. Try SCRIPT HELP.", excerpt(args[1], maxQuoted))
	}
	sub := &scriptSubcommands[i]
	if !sub.accepts(args) {
		return nil, refusal(WrongArity("SCRIPT|" + sub.Name).Text)
	}
	return sub, nil
}

func manageScripts(cache *scriptCache, args []string) (*evaluation, error) {
	sub, err := findScriptSubcommand(args)
	if err != nil {
		return nil, err
	}
	reply, err := sub.run(cache, args[2:])
	return &evaluation{reply: reply}, err
}

func loadScript(cache *scriptCache, operands []string) (Reply, error) {
	script, err := cache.add(operands[0], true)
	if err != nil {
		return Reply{}, err
	}
	return Bulk(script.sha), nil
}

func scriptsExist(cache *scriptCache, names []string) (Reply, error) {
	return arrayOf(names, func(sha string) Reply {
		reply, _ := flag(cache.find(sha) != nil, nil)
		return reply
	}), nil
}

func flushScripts(cache *scriptCache, options []string) (Reply, error) {
	if len(options) > 1 || len(options) == 1 && !is(options[0], "SYNC") && !is(options[0], "ASYNC") {
		return Reply{}, refusal("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	cache.flush()
	return OK(), nil
}

func killScript(*scriptCache, []string) (Reply, error) {
	return Reply{}, refusal("NOTBUSY No script needs killing: one that passes the time limit is stopped and undone.")
}

func scriptHelp(*scriptCache, []string) (Reply, error) {
	return arrayOf([]string{"SCRIPT LOAD script", "SCRIPT EXISTS sha1 [sha1 ...]", "SCRIPT FLUSH [ASYNC | SYNC]", "SCRIPT HELP"}, Status), nil
}
