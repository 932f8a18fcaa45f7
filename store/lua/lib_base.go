package lua

import (
	"errors"
	"strconv"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

var baseLibrary = library{
	"assert":         assertTrue,
	"collectgarbage": collectGarbage,
	"error":          throwError,
	"getmetatable":   getMetatable,
	"ipairs":         func(c call) int { return c.give(nextItem, c.subject(), vm.LNumber(0)) },
	"loadstring":     loadString,
	"next":           nextEntry,
	"pairs":          func(c call) int { return c.give(nextEntryValue, c.subject(), vm.LNil) },
	"pcall":          protectedCall,
	"rawequal":       func(c call) int { return c.give(vm.LBool(c.value(1) == c.value(2))) },
	"rawget":         func(c call) int { return c.give(rawGet(c.subject(), c.value(2))) },
	"rawset":         func(c call) int { c.rawSet(c.subject(), c.value(2), c.value(3)); return c.give(c.Get(1)) },
	"select":         selectArguments,
	"setmetatable":   setMetatable,
	"tonumber":       toNumber,
	"tostring":       toString,
	"type":           func(c call) int { return c.give(vm.LString(c.value(1).Type().String())) },
	"unpack":         unpack,
	"xpcall":         handledCall,
}

func assertTrue(c call) int {
	switch {
	case vm.LVAsBool(c.value(1)):
		return c.GetTop()
	case c.has(2):
		return c.fail("%s", c.text(2))
	default:
		return c.fail("assertion failed!")
	}
}

func throwError(c call) int {
	level := c.integerOr(2, 1)
	if text, ok := asText(c.Get(1)); ok && level > 0 {
		return c.raise(c.join([]string{position(c.LState, level), text}, ""))
	}
	return c.raise(c.Get(1))
}

// collectGarbage leaves the collecting to Go.
func collectGarbage(c call) int {
	if c.Get(1) != vm.LString("count") {
		return c.give(vm.LNumber(0))
	}
	return c.give(vm.LNumber(c.machine.measure(c.machine.MaxMemoryBytes)) / 1024)
}

// try is [machine.protect] for a builtin.
func (c call) try(fn vm.LValue, args ...vm.LValue) (results *vm.LState, thrown vm.LValue) {
	if c.machine.depth > maxProtectDepth {
		return nil, vm.LString("C stack overflow")
	}
	results, thrown = c.machine.protect(fn, args...)
	c.step() // a script that was stopped stays so
	return results, thrown
}

// succeed gives true and all that results holds.
func (c call) succeed(results *vm.LState) int {
	n := results.GetTop()
	c.Push(vm.LTrue)
	results.XMoveTo(c.LState, n)
	return 1 + n
}

func protectedCall(c call) int {
	fn, args := c.value(1), make([]vm.LValue, c.GetTop()-1)
	for i := range args {
		args[i] = c.Get(i + 2)
	}
	results, thrown := c.try(fn, args...)
	if thrown == nil {
		return c.succeed(results)
	}
	// Redis's pcall gives the text of a command's error, and its xpcall the table.
	if t, ok := thrown.(*vm.LTable); ok && vm.LVCanConvToString(t.RawGetString("err")) {
		thrown = t.RawGetString("err")
	}
	return c.give(vm.LFalse, thrown)
}

func handledCall(c call) int {
	handler := c.value(2)
	results, thrown := c.try(c.Get(1))
	if thrown == nil {
		return c.succeed(results)
	}
	if results, thrown = c.try(handler, thrown); thrown != nil {
		return c.give(vm.LFalse, vm.LString("error in error handling"))
	}
	return c.give(vm.LFalse, results.Get(1))
}

// maxLoadBytes bounds the time of compiling, which cannot be interrupted.
const maxLoadBytes = 64 << 10

func loadString(c call) int {
	source := c.text(1)
	if len(source) > maxLoadBytes {
		return c.give(vm.LNil, vm.LString("chunk is longer than "+strconv.Itoa(maxLoadBytes)+" bytes"))
	}
	c.reserve(auditBytes) // a compiled function is far larger than its source
	name := source
	if c.has(2) {
		name = c.text(2)
	}
	code, err := compile(source, chunkName(name))
	if err != nil {
		return c.give(vm.LNil, vm.LString(err.Error()))
	}
	return c.give(c.NewFunctionFromProto(code))
}

// chunkName is what error messages call a chunk.
func chunkName(name string) string {
	const longest = 43
	line, _, _ := strings.Cut(name[:min(len(name), longest)], "\n")
	switch {
	case strings.HasPrefix(line, "="), strings.HasPrefix(line, "@"):
		return strings.Clone(line[1:])
	case line != name:
		line += "..."
	}
	return `[string "` + line + `"]`
}

func getMetatable(c call) int {
	t, isTable := c.value(1).(*vm.LTable)
	if shown := c.GetMetaField(c.Get(1), "__metatable"); shown != vm.LNil || !isTable || contentsOf(t) != t {
		return c.give(shown) // the metatables that machines share stay out of reach
	}
	return c.give(t.Metatable)
}

func setMetatable(c call) int {
	t, meta := c.subject(), c.Get(2)
	if c.GetTop() < 2 || meta != vm.LNil && meta.Type() != vm.LTTable {
		c.failArgument(2, "nil or table expected")
	}
	c.requireWritable(t)
	if c.GetMetaField(t, "__metatable") != vm.LNil {
		c.fail("cannot change a protected metatable")
	}
	t.Metatable = meta
	return c.give(t)
}

var (
	nextEntryValue = builtin(nextEntry).value()
	nextItem       = builtin(func(c call) int {
		i := vm.LValue(vm.LNumber(c.integer(2) + 1))
		if item := rawGet(c.subject(), i); item != vm.LNil {
			return c.give(i, item)
		}
		return 0
	}).value()
)

func nextEntry(c call) int {
	if key, value := next(c.subject(), c.Get(2)); key != vm.LNil {
		return c.give(key, value)
	}
	return c.give(vm.LNil)
}

func selectArguments(c call) int {
	n := c.GetTop()
	if text, ok := c.Get(1).(vm.LString); ok && strings.HasPrefix(string(text), "#") {
		return c.give(vm.LNumber(n - 1))
	}
	i := c.integer(1)
	if i < 0 {
		i += n
	}
	if i < 1 {
		c.failArgument(1, "index out of range")
	}
	return max(n-i, 0)
}

func unpack(c call) int {
	t := c.subject()
	first, last := c.integerOr(2, 1), c.integerOr(3, t.Len())
	if last-first >= maxResults-c.GetTop() {
		c.fail("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		c.Push(rawGet(t, vm.LNumber(i)))
	}
	return max(last-first+1, 0)
}

func toNumber(c call) int {
	base := c.integerOr(2, 10)
	if base == 10 {
		if n, ok := asNumber(c.value(1)); ok {
			return c.give(vm.LNumber(n))
		}
		return c.give(vm.LNil)
	}
	text := strings.ToLower(strings.Trim(c.text(1), blanks))
	if base < 2 || base > 36 {
		c.failArgument(2, "base out of range")
	}
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return c.give(vm.LNil)
	}
	if negative && err == nil { // as C's strtoul does
		n = -n
	}
	return c.give(vm.LNumber(n))
}

func toString(c call) int {
	if method := c.GetMetaField(c.value(1), "__tostring"); method != vm.LNil {
		return c.give(c.apply(method, c.Get(1)))
	}
	return c.give(vm.LString(plainText(c.Get(1))))
}

// plainText is tostring without metamethods.
func plainText(v vm.LValue) string {
	if text, ok := asText(v); ok {
		return text
	}
	if v == jsonNull {
		return "userdata: (nil)"
	}
	return v.String()
}
