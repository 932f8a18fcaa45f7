package lua

import (
	"time"

	vm "github.com/yuin/gopher-lua"
)

var started = time.Now()

// What all machines share. Nothing in it ever changes.
var (
	stringTable   = freeze(stringLibrary.table(nil))
	sharedGlobals = baseLibrary.table(constants{
		"_VERSION": vm.LString(vm.LuaVersion),
		"bit":      freeze(bitLibrary.table(nil)),
		"cjson":    freeze(jsonLibrary.table(constants{"null": jsonNull})),
		"math":     freeze(mathLibrary.table(mathConstants)),
		"os":       freeze(library{"clock": func(c call) int { return c.give(vm.LNumber(time.Since(started).Seconds())) }}.table(nil)),
		"redis":    freeze(redisLibrary.table(redisConstants)),
		"string":   stringTable,
		"table":    freeze(tableLibrary.table(nil)),
	})
	primitiveMeta = primitiveMethods()
	stringMeta    = func() *vm.LTable {
		meta := primitiveMethods()
		meta.RawSetString("__index", contentsOf(stringTable))
		meta.RawSetString("__metatable", freeze(library{}.table(constants{"__index": stringTable})))
		return meta
	}()
	missingGlobal = library{"__index": func(c call) int {
		name, ok := asText(c.Get(2))
		if !ok {
			c.fail("Second argument to luaProtectedTableError must be a string or number")
		}
		return c.fail("Script attempted to access nonexistent global variable '%s'", beforeZero(name))
	}}.table(nil)
)

// install gives a new state its metatables. It returns the state's globals, and
// the frozen table in which scripts see them.
func install(state *vm.LState) (globals, frozen *vm.LTable) {
	for _, example := range []vm.LValue{vm.LNil, vm.LTrue, vm.LNumber(0), guarded} {
		state.SetMetatable(example, primitiveMeta)
	}
	state.SetMetatable(vm.LString(""), stringMeta)

	globals = &vm.LTable{Metatable: missingGlobal}
	for name, value := range entries(sharedGlobals) {
		globals.RawSet(name, value)
	}
	frozen = freeze(globals)
	frozen.Metatable.(*vm.LTable).RawSetString("__metatable", freeze(missingGlobal))
	globals.RawSetString("_G", frozen)
	return globals, frozen
}
