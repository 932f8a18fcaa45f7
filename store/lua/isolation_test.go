package lua_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/lua"
	"github.com/stretchr/testify/assert"
)

// reachable lists every value that a script can get from its globals and from
// metatables, and calls visit for each table among them.
const reachable = `local names, seen = {}, {}
local function walk(name, v, visit)
  names[#names + 1] = name .. ':' .. type(v)
  if seen[v] then return end
  seen[v] = true
  if getmetatable(v) then walk(name .. '^', getmetatable(v), visit) end
  if type(v) ~= 'table' then return end
  for k, inner in pairs(v) do walk(name .. '.' .. k, inner, visit) end
  visit(v)
end
local function all(visit)
  for name, v in ipairs{_G, '', 1, true} do walk(name, v, visit) end
  return names
end `

func TestAScriptLeavesNothingBehind(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	const look = reachable + "return {all(type), redis.call('GET', 'none') == false, cjson.encode(math.pi), cjson.encode(cjson.decode('[]'))}"
	before := c.eval(look)
	assert.Contains(t, before, "1.redis.call:function")
	for _, change := range []string{
		"t.x = 1", "for k in pairs(t) do t[k] = nil end", "rawset(t, 'x', 1)", "rawset(t, next(t), 1)",
		"table.insert(t, 1)", "table.insert(t, 1, 1)", "setmetatable(t, {})", "setmetatable({}, {__newindex = t}).x = 1",
	} {
		c.expect(reachable+"all(function(t) pcall(function() "+change+" end) end)", "nil")
		assert.Equal(t, before, c.eval(look), change)
	}
	c.expect("redis.setresp(3) cjson.encode_number_precision(2) cjson.decode_array_with_array_mt(true) math.randomseed(1)", "nil")
	assert.Equal(t, before, c.eval(look))

	const draw = "return math.random(2^30) .. math.random(2^30)"
	drawAfterSeed := func() string { c.eval("math.randomseed(1)"); return c.eval(draw) }
	assert.NotEqual(t, drawAfterSeed(), drawAfterSeed())
}

func TestAScriptHasTheseGlobalsAndNoOthers(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	c.expect("local r = {} for name in pairs(_G) do r[#r + 1] = name end table.sort(r) return table.concat(r, ' ')",
		"ARGV KEYS _G _VERSION assert bit cjson collectgarbage error getmetatable ipairs loadstring math next os pairs pcall "+
			"rawequal rawget rawset redis select setmetatable string table tonumber tostring type unpack xpcall")
}

func TestTheCacheForgetsWhatWasUsedLongestAgo(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	evaluate := func(script string) (sha string) {
		c.eval(script)
		return c.do("EVAL", "return redis.sha1hex(ARGV[1])", "0", script)
	}
	loaded, idle, busy := c.do("SCRIPT", "LOAD", "return 'loaded'"), evaluate("return 'idle'"), evaluate("return 'busy'")
	for i := range 500 {
		c.eval(fmt.Sprint("return ", i))
		assert.Equal(t, "busy", c.do("EVALSHA", busy, "0"))
	}
	assert.Equal(t, "[1 0 1]", c.do("SCRIPT", "EXISTS", loaded, idle, busy))

	var latest string
	for i := range 65 {
		latest = c.do("SCRIPT", "LOAD", fmt.Sprint(strings.Repeat(" ", 255<<10), "return ", i))
	}
	assert.Equal(t, "[0 1 1]", c.do("SCRIPT", "EXISTS", loaded, latest, busy))
}
