package lua

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

// builtin is a function of a library. It returns how many results it has pushed.
// It keeps no state but in its call's machine, so all machines share it.
type builtin func(c call) int

func (fn builtin) value() *vm.LFunction {
	return &vm.LFunction{IsG: true, GFunction: func(state *vm.LState) int {
		return fn(call{state, state.Context().(*machine)})
	}}
}

// library is the functions of a table such as string.
type library map[string]builtin

// constants are its other members.
type constants map[string]vm.LValue

func (l library) table(others constants) *vm.LTable {
	t := newTable()
	for _, name := range slices.Sorted(maps.Keys(l)) {
		t.RawSetString(name, l[name].value())
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		t.RawSetString(name, others[name])
	}
	return t
}

// call is one call of a builtin. Its arguments are numbered from 1, and the
// methods that read them raise Lua's error for one that does not fit.
type call struct {
	*vm.LState
	machine *machine
}

func (c call) give(results ...vm.LValue) int {
	for _, result := range results {
		c.Push(result)
	}
	return len(results)
}

// apply calls fn, and returns its first result.
func (c call) apply(fn vm.LValue, args ...vm.LValue) vm.LValue {
	c.Push(fn)
	c.Call(c.give(args...), 1)
	defer c.Pop(1)
	return c.Get(-1)
}

// raise throws a value. Like all that fail a call, it never returns.
func (c call) raise(value vm.LValue) int {
	c.Error(value, 0)
	return 0
}

// fail throws a message, with the script's position.
func (c call) fail(format string, args ...any) int {
	return c.raise(vm.LString(position(c.LState, 1) + fmt.Sprintf(format, args...)))
}

func (c call) failArgument(i int, problem string) {
	frame, _ := c.GetStack(0)
	_, _ = c.GetInfo("n", frame, vm.LNil) // it fails only for an unknown letter
	c.fail("bad argument #%d to '%s' (%s)", i, strings.Replace(frame.Name, "(anonymous)", "?", 1), problem)
}

func (c call) failType(i int, want string) {
	got := "no value"
	if i <= c.GetTop() {
		got = c.Get(i).Type().String()
	}
	c.failArgument(i, want+" expected, got "+got)
}

// position is the start of a message about the nth Lua function on the stack,
// counted from the innermost, as in "user_script:3: ".
func position(state *vm.LState, nth int) string {
	if frame := luaFrame(state, nth); frame != nil {
		return frame.Source + ":" + strconv.Itoa(frame.CurrentLine) + ": "
	}
	return ""
}

func luaFrame(state *vm.LState, nth int) *vm.Debug {
	for level := 0; level < maxCallDepth && nth > 0; level++ {
		frame, ok := state.GetStack(level)
		if !ok {
			break
		}
		if _, err := state.GetInfo("Sl", frame, vm.LNil); err == nil && frame.CurrentLine >= 0 {
			if nth--; nth == 0 {
				return frame
			}
		}
	}
	return nil
}

func (c call) has(i int) bool { return c.Get(i) != vm.LNil }

func (c call) value(i int) vm.LValue {
	if i > c.GetTop() {
		c.failArgument(i, "value expected")
	}
	return c.Get(i)
}

func (c call) text(i int) string {
	text, ok := asText(c.Get(i))
	if !ok {
		c.failType(i, "string")
	}
	return text
}

func (c call) number(i int) float64 {
	n, ok := asNumber(c.Get(i))
	if !ok {
		c.failType(i, "number")
	}
	return n
}

// integer drops the fraction. It stays within 31 bits, so that a sum of two cannot
// overflow anywhere.
func (c call) integer(i int) int {
	return int(min(max(toInt64(c.number(i)), math.MinInt32/2), math.MaxInt32/2))
}

func (c call) integerOr(i, absent int) int {
	if !c.has(i) {
		return absent
	}
	return c.integer(i)
}

// subject is the first argument, which must be a table.
func (c call) subject() *vm.LTable {
	t, ok := c.Get(1).(*vm.LTable)
	if !ok {
		c.failType(1, "table")
	}
	return t
}

func (c call) function(i int) *vm.LFunction {
	fn, ok := c.Get(i).(*vm.LFunction)
	if !ok {
		c.failType(i, "function")
	}
	return fn
}
