package lua

import (
	"slices"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

var stringLibrary = library{
	"byte":    byteValues,
	"char":    fromBytes,
	"find":    func(c call) int { return search(c, true) },
	"format":  format,
	"gfind":   eachMatch,
	"gmatch":  eachMatch,
	"gsub":    substitute,
	"len":     func(c call) int { return c.give(vm.LNumber(len(c.text(1)))) },
	"lower":   rewritten(func(text []byte) { flipCase(text, 'A', 'Z') }),
	"match":   func(c call) int { return search(c, false) },
	"rep":     repeat,
	"reverse": rewritten(slices.Reverse[[]byte]),
	"sub":     func(c call) int { return c.give(c.part(between(c.text(1), c.integer(2), c.integerOr(3, -1)))) },
	"upper":   rewritten(func(text []byte) { flipCase(text, 'a', 'z') }),
}

// absolute resolves a position that counts from the end of text.
func absolute(text string, position int) int {
	if position < 0 {
		return max(position+len(text)+1, 0)
	}
	return position
}

// between returns the bytes from one position to another, both included.
func between(text string, first, last int) string {
	last = min(absolute(text, last), len(text))
	return text[min(max(absolute(text, first), 1)-1, last):last]
}

func byteValues(c call) int {
	text, first := c.text(1), c.integerOr(2, 1)
	text = between(text, first, c.integerOr(3, first))
	if len(text) > maxResults-c.GetTop() {
		c.fail("stack overflow (string slice too long)")
	}
	for i := range len(text) {
		c.Push(vm.LNumber(text[i]))
	}
	return len(text)
}

func fromBytes(c call) int {
	text := make([]byte, c.GetTop())
	for i := range text {
		n := c.integer(i + 1)
		if text[i] = byte(n); int(text[i]) != n {
			c.failArgument(i+1, "invalid value")
		}
	}
	return c.give(c.part(string(text)))
}

func rewritten(change func(text []byte)) builtin {
	return func(c call) int {
		c.reserve(len(c.text(1)))
		text := []byte(c.text(1))
		change(text)
		return c.give(vm.LString(text))
	}
}

func flipCase(text []byte, first, last byte) {
	for i, b := range text {
		if first <= b && b <= last {
			text[i] ^= 'a' - 'A'
		}
	}
}

func repeat(c call) int {
	text, n := c.text(1), max(c.integer(2), 0)
	c.reserveLarge(int64(len(text)) * int64(n))
	return c.give(vm.LString(strings.Repeat(text, n)))
}

// search is find if positions is true, and else match.
func search(c call, positions bool) int {
	m := &matcher{call: c, text: c.text(1), pattern: c.text(2)}
	from := min(max(absolute(m.text, c.integerOr(3, 1))-1, 0), len(m.text))
	if positions && (vm.LVAsBool(c.Get(4)) || !strings.ContainsAny(m.pattern, "^$*+?.([%-")) {
		if i := strings.Index(m.text[from:], m.pattern); i >= 0 {
			return c.give(vm.LNumber(from+i+1), vm.LNumber(from+i+len(m.pattern)))
		}
		return c.give(vm.LNil)
	}
	m.pattern, m.anchored = strings.CutPrefix(m.pattern, "^")
	switch {
	case !m.find(from):
		return c.give(vm.LNil)
	case !positions:
		return c.give(m.results()...)
	case len(m.captures) == 0:
		return c.give(vm.LNumber(m.start+1), vm.LNumber(m.end))
	default:
		return c.give(vm.LNumber(m.start+1), vm.LNumber(m.end)) + c.give(m.results()...)
	}
}

func eachMatch(c call) int {
	// The texts are upvalues, where the budget sees them.
	iterator := c.NewClosure(nextMatch.GFunction, vm.LString(c.text(1)), vm.LString(c.text(2)), vm.LNumber(0))
	return c.give(iterator)
}

var nextMatch = builtin(func(c call) int {
	text, pattern, from := vm.UpvalueIndex(1), vm.UpvalueIndex(2), vm.UpvalueIndex(3)
	m := &matcher{call: c, text: c.text(text), pattern: c.text(pattern)}
	if !m.find(c.integer(from)) {
		return 0
	}
	c.Replace(from, vm.LNumber(m.resume()))
	return c.give(m.results()...)
}).value()

func substitute(c call) int {
	m := &matcher{call: c, text: c.text(1)}
	m.pattern, m.anchored = strings.CutPrefix(c.text(2), "^")
	most, with := c.integerOr(4, len(m.text)+1), c.Get(3)
	if !vm.LVCanConvToString(with) && with.Type() != vm.LTTable && with.Type() != vm.LTFunction {
		c.failArgument(3, "string/function/table expected")
	}
	if m.anchored {
		most = min(most, 1)
	}
	out, copied, n := builder{call: c}, 0, 0
	for from := 0; n < most && m.find(from); from, copied, n = m.resume(), m.end, n+1 {
		out.add(m.text[copied:m.start])
		if template, ok := asText(with); ok {
			m.expand(&out, template)
		} else {
			out.add(m.lookUp(with))
		}
	}
	out.add(m.text[copied:])
	return c.give(out.value(), vm.LNumber(n))
}

// expand adds a template, with the match's captures for %0 to %9.
func (m *matcher) expand(out *builder, template string) {
	for {
		m.call.step()
		plain, rest, escaped := strings.Cut(template, "%")
		switch out.add(plain); {
		case !escaped:
			return
		case rest == "": // Lua 5.1 reads the zero byte that ends a string in C
			out.add("\x00")
			return
		case rest[0] == '0':
			out.add(m.text[m.start:m.end])
		case isDigit(rest[0]):
			out.add(plainText(m.capture(int(rest[0] - '1'))))
		default:
			out.add(rest[:1])
		}
		template = rest[1:]
	}
}

// lookUp asks a table or a function what is to replace the match.
func (m *matcher) lookUp(with vm.LValue) string {
	var value vm.LValue
	if with.Type() == vm.LTTable {
		value = m.call.index(with, m.capture(0))
	} else {
		value = m.call.apply(with, m.results()...)
	}
	if vm.LVIsFalse(value) {
		return m.text[m.start:m.end]
	}
	text, ok := asText(value)
	if !ok {
		m.call.fail("invalid replacement value (a %s)", value.Type())
	}
	return text
}
