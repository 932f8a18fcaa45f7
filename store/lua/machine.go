package lua

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/wilt/wilt/store/command"
	vm "github.com/yuin/gopher-lua"
)

// Limits on a script's stack. Past one, the script gets an error that it can catch.
const (
	maxCallDepth    = 1000 // within one pcall
	maxProtectDepth = 64   // pcalls within each other
	maxStackValues  = 1 << 17
	maxResults      = 8000 // of one call such as unpack, as in Redis
)

// machine runs one script at a time. Whatever a script can change is in its
// execution, so the next finds the machine as new.
type machine struct {
	// states has one for each level of pcall, the first for the script itself. When a
	// state throws an error, gopher-lua cuts all of its functions off from the
	// variables that they have captured, those outside the pcall too.
	states  []*vm.LState
	globals *vm.LTable // the contents of _G
	*execution
}

// execution is the state of one run.
type execution struct {
	*Interpreter
	budget
	job *command.ScriptCall

	depth   int            // how many states are in use
	line    int            // where the latest error was thrown
	stopped *command.Reply // why the script is being ended; no pcall catches that
	broken  bool           // Go code panicked, so the states may be in any condition

	resp3  bool
	random uint64
	json   jsonSettings
	logged int // bytes
}

var machines = sync.Pool{New: func() any { return newMachine() }}

func newMachine() *machine {
	state := vm.NewState(vm.Options{
		SkipOpenLibs:  true,
		CallStackSize: maxCallDepth,
		RegistrySize:  512, RegistryGrowStep: 4096, RegistryMaxSize: maxStackValues,
	})
	m := &machine{states: []*vm.LState{state}}
	state.SetContext(m)
	m.globals, state.Env = install(state)
	return m
}

// release keeps the machine for another script, unless this one was heavy: dead
// parts of the stacks could hold on to what it made.
func (m *machine) release() {
	if m.depth == 0 && !m.broken && !m.audited {
		m.execution = nil
		m.globals.RawSetString("KEYS", vm.LNil)
		m.globals.RawSetString("ARGV", vm.LNil)
		machines.Put(m)
	}
}

func (m *machine) run(in *Interpreter, code *vm.FunctionProto, job *command.ScriptCall) (reply command.Reply, undo bool) {
	m.execution = &execution{Interpreter: in, job: job, random: job.Seed, json: defaultJSON}
	defer m.startClock().Stop()

	script := m.states[0].NewFunctionFromProto(code)
	_, thrown := m.protect(builtin(func(c call) int {
		m.globals.RawSetString("KEYS", c.list(job.Keys))
		m.globals.RawSetString("ARGV", c.list(job.Args))
		reply = c.toReply(c.apply(script))
		return 0
	}).value())
	switch {
	case m.stopped != nil:
		return m.located(m.stopped.Text), true
	case thrown != nil:
		return m.located(errorText(thrown)), false
	}
	return reply, false
}

func (c call) list(texts []string) *vm.LTable {
	t := c.CreateTable(len(texts), 0)
	for _, text := range texts {
		c.reserve(valueBytes + len(text))
		t.Append(vm.LString(text))
	}
	return t
}

// located makes the reply to an error that ended the script.
func (m *machine) located(text string) command.Reply {
	return command.Errorf("%s script: %s, on @user_script:%d.", beforeZero(text), m.job.SHA, max(m.line, 1))
}

// errorText words a value that was thrown and never caught.
func errorText(thrown vm.LValue) string {
	t, ok := thrown.(*vm.LTable)
	if !ok {
		return "ERR " + plainText(thrown)
	}
	if text, ok := asText(t.RawGetString("err")); ok {
		return text
	}
	return "ERR unknown error"
}

// protect calls fn on the next state. It returns that state, which then holds the
// results, or else the value that was thrown.
func (m *machine) protect(fn vm.LValue, args ...vm.LValue) (results *vm.LState, thrown vm.LValue) {
	if m.depth == len(m.states) {
		state, cancel := m.states[0].NewThread()
		cancel() // of a context that the next line replaces
		state.SetContext(m)
		m.states = append(m.states, state)
	}
	state := m.states[m.depth]
	state.SetTop(0)
	call{state, m}.give(guarded, fn)
	call{state, m}.give(args...)
	m.depth++
	err := state.PCall(len(args)+1, vm.MultRet, nil)
	m.depth--
	var failure *vm.ApiError
	if !errors.As(err, &failure) {
		return state, nil
	}
	if failure.Type == vm.ApiErrorPanic {
		m.broken = true
		m.stop(state, command.Errorf("ERR internal error, and the script was undone: %s", failure.Object))
	}
	return nil, failure.Object
}

// guarded calls its first argument with the others, and has errors go to throw.
var guarded = builtin(func(c call) int {
	c.Panic = throw
	c.Call(c.GetTop()-1, vm.MultRet)
	return c.GetTop()
}).value()

// throw unwinds a state with the value on top of its stack.
func throw(state *vm.LState) {
	if m, frame := state.Context().(*machine), luaFrame(state, 1); frame != nil && m.stopped == nil {
		m.line = frame.CurrentLine
	}
	value := state.Get(-1)
	if text, ok := value.(vm.LString); ok {
		if where, message, ok := strings.Cut(string(text), " "); ok && inLuasWords[message] != "" {
			value = vm.LString(where + " " + inLuasWords[message])
		}
	}
	// Without a trace, PCall would make one, with a line for every tail call.
	panic(&vm.ApiError{Type: vm.ApiErrorRun, Object: value, StackTrace: "none"})
}

// inLuasWords translates the machine's own errors. Most can be about tables only,
// since [primitiveMethods] speaks for the other types.
var inLuasWords = func() map[string]string {
	const arithmetic = "attempt to perform arithmetic on a table value"
	words := map[string]string{
		"attempt to call a non-function object": "attempt to call a table value",
		"__unm undefined":                       arithmetic,
		"registry overflow":                     "stack overflow",
	}
	for _, op := range []string{"add", "sub", "mul", "div", "pow"} {
		words[fmt.Sprintf("cannot perform %s operation between table and table", op)] = arithmetic
	}
	for _, name := range []string{"nil", "boolean", "table", "function", "userdata"} {
		words[fmt.Sprintf("attempt to compare %s with %[1]s", name)] = "attempt to compare two " + name + " values"
	}
	return words
}()

// stop has the script end at its next instruction, and be undone.
func (m *machine) stop(state *vm.LState, reason command.Reply) {
	if m.stopped != nil {
		return
	}
	m.stopped = &reason
	if frame := luaFrame(state, 1); frame != nil {
		m.line = frame.CurrentLine
	}
}
