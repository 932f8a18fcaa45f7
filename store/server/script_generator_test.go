package server_test

import (
	"fmt"
	"strings"
)

// luaGenerator makes one script, whose result Lua 5.1 defines.
type luaGenerator struct {
	*generator
	inLoop bool
}

func (g *luaGenerator) word(choices string) string { return g.pick(strings.Fields(choices)) }

// some joins up to most results of part.
func (g *luaGenerator) some(least, most int, separator string, part func() string) string {
	parts := make([]string, least+g.IntN(most-least+1))
	for i := range parts {
		parts[i] = part()
	}
	return strings.Join(parts, separator)
}

// fill picks a template, and replaces each $x in it by a result of holes[x].
func (g *luaGenerator) fill(holes map[byte]func() string, templates ...string) string {
	pieces := strings.Split(g.pick(templates), "$")
	for i, piece := range pieces[1:] {
		pieces[i+1] = holes[piece[0]]() + piece[1:]
	}
	return strings.Join(pieces, "")
}

// program exercises the compiler: it shuffles values among variables, fields and
// closures, and logs what it sees.
func (g *luaGenerator) program() string {
	return `local log, t, later = {}, {}, {}
local function say(...) for i = 1, select('#', ...) do local v = select(i, ...)
  log[#log + 1] = (type(v) == 'table' or type(v) == 'function') and type(v) or tostring(v) end return ... end
local function num(v) return tonumber(v) or 3 end
local a, b, c = 1, false, 'x'
local function main(...) ` + g.block(3) + ` end
main(4, nil, 5)
for _, f in ipairs(later) do say(f()) end
say(a, b, c, t.x, t.y, t[1], t[2], t[3])
return log`
}

func (g *luaGenerator) block(depth int) string {
	return g.some(1, 4, ";\n", func() string { return g.statement(depth) })
}

func (g *luaGenerator) statement(depth int) string {
	within := func(loop bool) func() string {
		return func() string {
			defer func(outer bool) { g.inLoop = outer }(g.inLoop)
			g.inLoop = loop
			return g.block(depth - 1)
		}
	}
	holes := map[byte]func() string{
		'v': func() string { return g.word("a b c") },
		'e': func() string { return g.expression(3) },
		'l': func() string { return g.some(1, 3, ", ", func() string { return g.expression(2) }) },
		'p': func() string { return g.word("a b c t.x t.y t[1] t[num(a)]") },
		'B': within(g.inLoop), 'L': within(true), 'F': within(false),
		'x': func() string {
			if g.inLoop {
				return "break"
			}
			return "say(0)"
		},
	}
	templates := []string{
		"$p = $e", "$p, $p = $l", "$p, $p, $p = $l", "local $v = $e", "local $v, $v = $l", "local $v", "say($l)",
		"later[#later + 1] = function() $v = $v return $v, $v end", "if $e then $x end",
	}
	if depth > 0 {
		templates = append(templates, "do $B end", "if $e then $B end", "if $e then $B elseif $e then $B else $B end",
			"for $v = 1, 2 do $L end", "for $v, $v in ipairs{7, 8} do $L end", "for $v in next, {9} do $L end",
			"do local n = 0 while n < 2 and ($e) do n = n + 1; $L end end", "do local n = 0 repeat n = n + 1; $L until n > 1 or $e end",
			"do local n = 0 while true do if n > 1 then break end n = n + 1; $L end end", "while $e do $L break end",
			"say((function($v, ...) $F return $l end)($l))", "say(pcall(function(...) $F error($e and 'e', 0) end, $l))")
	}
	return g.fill(holes, templates...)
}

func (g *luaGenerator) expression(depth int) string {
	if depth == 0 || g.IntN(4) == 0 {
		return g.word("a b c a b c t.x t[1] nil true false 1 2.5 'x' '2' ... (...)")
	}
	return g.fill(map[byte]func() string{
		'e': func() string { return g.expression(depth - 1) },
		'o': func() string { return g.word("+ - * .. < <= >") },
	}, "$e and $e", "$e or $e", "($e and $e or $e)", "($e or $e)", "not $e", "($e == $e)", "($e ~= $e)", "(num($e) $o num($e))",
		"(num($e) % 2)", "say($e)", "say($e, $e)", "({$e, $e})[2]", "({x = $e, $e}).x", "t[num($e)]", "(function() return a end)()")
}

func (g *luaGenerator) patternCall() string {
	return g.fill(map[byte]func() string{
		's': func() string {
			return "'" + g.some(0, 8, "", func() string { return g.word(`a a b B 1 ( ) - ] . \032 \200`) }) + "'"
		},
		'p': func() string {
			return "'" + g.some(0, 5, "", func() string {
				return g.word("a b . . %a %A %d %w %s %p %u %l %x %c %. [ab] [^a] [a-z] []] [%d-] [^%s] * + - ? ^ $ (.) (a*) (%w+) () ( ) %1 %b() %f[%w] [ %")
			}) + "'"
		},
		'r': func() string { return g.word("'' 'x' '%0%0' '<%1>' '%2' '%%' '%' {a='A'} string.upper 1.5") },
		'i': func() string { return fmt.Sprint(g.IntN(14) - 6) },
	}, "return {string.find($s, $p)}", "return {string.find($s, $p, $i)}", "return {string.match($s, $p, $i)}",
		"return {string.gsub($s, $p, $r)}", "return {string.gsub($s, $p, $r, $i)}",
		"local r = {} for x, y in string.gmatch($s, $p) do r[#r + 1] = {x, y} end return r",
		"return {string.sub($s, $i, $i), string.byte($s, $i, $i)}")
}

func (g *luaGenerator) formatCall() string {
	return g.fill(map[byte]func() string{
		'n': func() string {
			return g.fill(map[byte]func() string{
				'd': func() string { return fmt.Sprint(g.Int64N(1 << g.IntN(40))) },
				'p': func() string { return fmt.Sprint(g.IntN(30) - 20) },
			}, "$d", "$d / 8", "$de$p", "-1 - $d", "-1.$de$p", "1 / 0")
		},
		'f': func() string { return g.some(0, 2, "", func() string { return g.word(`- + 0 \032`) }) },
		'w': func() string { return g.pick([]string{"", "", "9", "20", ".1", ".3", "12.5", ".17"}) },
		'v': func() string { return g.word("d i u x X o e E f g G s") },
	}, "return string.format('%$f$w$v|', $n)", "return {tostring($n), cjson.encode($n), bit.tobit($n), $n}",
		"return tostring(tonumber(redis.call('echo', $n)))")
}

// tableCalls fills and clears a table around the index where its array may end.
func (g *luaGenerator) tableCalls() string {
	holes := map[byte]func() string{'i': func() string { return fmt.Sprint(55 + g.IntN(25)) }}
	return "local t, r = {}, {} " + g.some(1, 12, " ", func() string {
		return g.fill(holes, "t[$i] = 1", "t[$i] = nil", "rawset(t, $i, 2)", "for i = 1, $i do t[i] = i end", "t.x = 1",
			"for i = $i, $i, -1 do t[i] = -i end", "t = {[$i] = 1, [$i] = 1}", "for k in pairs(t) do t[k] = t[k] + 1 end",
			"for k in pairs(t) do if k ~= 'x' and k > $i then t[k] = nil end end", "for k in pairs(t) do t[k] = nil end",
			"for k, v in pairs(t) do if v % 3 == 0 then t[k] = nil end end", "r[#r + 1] = t[$i] or 0",
			"assert(t[#t + 1] == nil and (#t == 0 or t[#t]))", "for i in ipairs(t) do r[1] = i end")
	}) + " local n, sum = 0, 0 for k, v in pairs(t) do n, sum = n + 1, sum + (tonumber(k) or 0) * v end return {r, n, sum}"
}

func (g *luaGenerator) jsonCall() string {
	var value func(depth int) string
	value = func(depth int) string {
		if depth == 0 || g.IntN(3) == 0 {
			return g.word(`1 -2.5e3 0x1F 01 +1 1. true false null "" "a\n\u00e9" "\ud83d\ude00" "/" [] {}`)
		}
		return g.fill(map[byte]func() string{'v': func() string { return value(depth - 1) }}, "[$v]", "[$v, $v]", `{"k" : $v}`)
	}
	text := value(3)
	if at := g.IntN(2 * len(text)); at < len(text) {
		text = text[:at] + g.word(`, : " \ [ ] { } - . e x 7 inf`) + text[at+g.IntN(2):]
	}
	return "return cjson.encode(cjson.decode([==[" + text + " ]==]))"
}
