package lua_test

import (
	"strings"
	"testing"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/lua"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// requireUndone runs a script that writes and then does what must stop it.
func (c *client) requireUndone(rest, reason string) {
	c.t.Helper()
	c.do("SET", "k", "before")
	require.Regexp(c.t, "^"+reason+`.* script: \w{40}, on @user_script:1\.$`, c.eval("redis.call('SET', 'k', 'after') "+rest, "k"), rest)
	require.Equal(c.t, "before", c.do("GET", "k"), rest)
}

// Each of these would run for years, so the test needs no clock of its own.
func TestAScriptPastTheTimeLimitIsUndone(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{TimeLimit: 20 * time.Millisecond, MaxMemoryBytes: 1 << 30})
	for _, endless := range []string{
		"while true do end",
		"while true do pcall(function() while true do end end) end",
		"pcall(function() while true do end end)",
		"xpcall(error, function() while true do end end)",
		"local function again() return again() end again()",
		"while true do redis.pcall('GET', 'undeclared') end",
		"return (('a'):rep(60)):find(('a*'):rep(60) .. 'b')",
		"return (('a'):rep(60)):gsub(('.-'):rep(60) .. 'b', '')",
		"for _ in (('a'):rep(60)):gmatch(('a?'):rep(60) .. 'b') do end",
		"local s = ('a'):rep(1e6) while s <= s do end",
		"while true do loadstring('return 1') end",
	} {
		c.requireUndone(endless, "ERR script ran for over 20ms, and was stopped and undone")
	}
	assert.Regexp(t, "^EXECABORT Transaction discarded because of: script ran for over 20ms",
		c.exec([]string{"DEL", "k"}, []string{"EVAL", "while true do end", "0"}))
	assert.Equal(t, "before", c.do("GET", "k"))
}

func TestAScriptPastTheMemoryLimitIsUndone(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{MaxMemoryBytes: 2 << 20})
	for _, greedy := range []string{
		"local s = 'x' while true do s = s .. s end",
		"pcall(string.rep, 'abc', 2^40)",
		"local s = ('x'):rep(1e5) return #s:gsub('.', s)",
		"local s, t = ('x'):rep(1e5), {} for i = 1, 5000 do t[i] = s end return #table.concat(t)",
		"local s, t = ('x'):rep(1e5), {} for i = 1, 5000 do t[i] = s end return #('%s'):rep(5000):format(unpack(t))",
		"local t = {} for i = 1, 60 do t = {t, t} end return #cjson.encode(t)",
		"return #cjson.decode('[' .. ('{},'):rep(1e5) .. '1]')",
		"local t = {} while true do t[#t + 1] = 1 end",
		"local t, i = {}, 0 while true do i = i + 1 t['k' .. i] = true t['k' .. i] = nil end",
		"local t while true do t = {next = t} end",
		"local f while true do local g = f f = function() return g end end",
		"local s, t = ('x'):rep(1e5), {} while true do t[#t + 1] = s:sub(2) end",
		"local t = {} while true do t[#t + 1] = ('x'):rep(1e5):gmatch('x') end",
		"local function deep() local s = ('x'):rep(1e5) pcall(deep) end deep()",
	} {
		c.requireUndone(greedy, "ERR script needed over 2097152 bytes of memory, and was stopped and undone")
	}
	c.requireUndone("local t = {} for i = 1, 60 do t = {t, t} end return t", "ERR script's reply is over 2097152 bytes")
	c.requireUndone("local s = ('x'):rep(1e6) return {s, s, s}", "ERR script's reply is over 2097152 bytes")
}

func TestGarbageAndSharingCostNothing(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{MaxMemoryBytes: 2 << 20})
	c.expect("local n = 0 for i = 1, 300 do n = n + #('x'):rep(1e5) end return n", "30000000")
	c.expect("for i = 1, 2e4 do local t = {x = i} end return 1", "1")
	c.expect("local s, t = ('x'):rep(1e5), {} for i = 1, 1000 do t[i] = s end for i = 1, 99 do s:upper() end return #t", "1000")
	c.expect("local t = {[6e7] = 1} t[29e6] = 2 table.insert(t, 5e7, 3) return t[6e7] + t[29e6] + t[5e7]", "6")
	c.expect("local t = {} setmetatable({}, {__newindex = t})[6e7] = 1 return t[6e7]", "1")
}

func TestAScriptMayWriteAsMuchAsMultiMayQueue(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	c.requireUndone("local s = ('x'):rep(2^22) while true do redis.call('SETNX', 'k', s) end", "ERR script wrote too much and was undone")
}

func TestTheStackIsBounded(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	c.expect("local function f(n) return n > 0 and 1 + f(n - 1) or 0 end return f(950)", "950")
	c.expect("local n = 0 local function f() n = n + 1 pcall(f) end f() return n", "65")
	for _, deep := range []string{
		"local function f() f() end f()",
		"local function f() ('x'):gsub('x', f) end f()",
		"local function f(...) f(1, 2, ...) end f(unpack({}, 1, 7000))",
		"return tostring(setmetatable({}, {__tostring = tostring}))",
		"return setmetatable({}, {__index = function(t, k) return t[k] + 1 end}).x",
	} {
		assert.Contains(t, c.eval(deep), "stack overflow", deep)
	}
	assert.Contains(t, c.eval("return (''):find(('a*'):rep(1e4))"), "pattern too complex")
	c.expect("local t = {} t[1] = t return t", strings.Repeat("[", 1000)+"ERR reached lua stack limit"+strings.Repeat("]", 1000))
}

func TestAScriptThatCannotBeCompiledQuicklyIsRefused(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	for script, want := range map[string]string{
		strings.Repeat(" ", 256<<10+1):                                     "script is too large",
		"return " + strings.Repeat("not ", 50_000) + "1":                   "too many syntax levels",
		"return 1" + strings.Repeat("+1", 50_000):                          "too many syntax levels",
		strings.Repeat("do ", 20_000) + strings.Repeat("end ", 20_000):     "too many syntax levels",
		"return {" + strings.Repeat("1,", 50_000) + "}":                    "more than 20000 items",
		"local t = {" + strings.Repeat("function() end,", 5000) + "}":      "more than 4000 names",
		"return {" + strings.Repeat("1,", 5000) + "x = 1}":                 "more than 4000 names",
		"return 'a'" + strings.Repeat("..'a'", 40_000):                     "register overflow",
		"return select(2, loadstring((' '):rep(1e5)))":                     "chunk is longer",
		"return select(2, loadstring('return ' .. ('{'):rep(3e4) .. '1'))": "syntax error",
	} {
		assert.Contains(t, c.eval(script), want)
	}
}
