package lua

import (
	"math"

	vm "github.com/yuin/gopher-lua"
)

// operators are the functions that the [rewriter] calls by name. Each ignores
// operands past its own, which a call in the last place may add.
var operators = map[string]builtin{
	"..":     concatenate,
	"%":      arithmetic("__mod", modulo),
	"get":    func(c call) int { return c.give(c.index(c.Get(1), c.Get(2))) },
	"set":    func(c call) int { c.assign(c.Get(1), c.Get(2), c.Get(3)); return 0 },
	"key":    func(c call) int { return c.give(asFarKey(c.Get(1))) },
	"values": func(c call) int { return c.GetTop() },
	"table":  finishTable,
	"bound":  loopBound,
}

// concatenate works from the right, and joins each run of texts at once.
func concatenate(c call) int {
	right := c.Get(-1)
	for last := c.GetTop() - 1; last > 0; {
		first := last + 1
		for first > 1 && vm.LVCanConvToString(right) && vm.LVCanConvToString(c.Get(first-1)) {
			first--
		}
		if first > last {
			right = c.metamethod("__concat", "concatenate", c.Get(last), right, vm.LVCanConvToString)
			last--
			continue
		}
		parts := make([]string, 0, 8)
		for i := first; i <= last; i++ {
			parts = append(parts, c.text(i))
		}
		tail, _ := asText(right)
		right, last = c.join(append(parts, tail), ""), first-1
	}
	return c.give(right)
}

// metamethod applies an operator to operands of which one does not fit it.
func (c call) metamethod(event, verb string, left, right vm.LValue, fits func(vm.LValue) bool) vm.LValue {
	for _, operand := range []vm.LValue{left, right} {
		if _, isTable := operand.(*vm.LTable); isTable {
			if method := c.GetMetaField(operand, event); method != vm.LNil {
				return c.apply(method, left, right)
			}
		}
	}
	if fits(left) {
		left = right
	}
	c.fail("attempt to %s a %s value", verb, left.Type())
	return nil
}

// arithmetic makes an operator that reads a string as Lua does. The machine would
// take "010" for eight.
func arithmetic(event string, op func(a, b float64) float64) builtin {
	isNumber := func(v vm.LValue) bool { _, ok := asNumber(v); return ok }
	return func(c call) int {
		a, leftFits := asNumber(c.Get(1))
		b, rightFits := asNumber(c.Get(2))
		if leftFits && (rightFits || event == "__unm") {
			return c.give(vm.LNumber(op(a, b)))
		}
		return c.give(c.metamethod(event, "perform arithmetic on", c.Get(1), c.Get(2), isNumber))
	}
}

// modulo is Lua 5.1's definition, which rounds otherwise than math.Mod. The
// conversion keeps the compiler from fusing the product with the difference.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

// primitiveMethods makes a metatable for the types other than table, which gives
// their operators Lua's results and errors.
func primitiveMethods() *vm.LTable {
	refuse := func(verb string) builtin {
		return func(c call) int { return c.fail("attempt to %s a %s value", verb, c.Get(1).Type()) }
	}
	return library{
		"__add":  arithmetic("__add", func(a, b float64) float64 { return a + b }),
		"__sub":  arithmetic("__sub", func(a, b float64) float64 { return a - b }),
		"__mul":  arithmetic("__mul", func(a, b float64) float64 { return a * b }),
		"__div":  arithmetic("__div", func(a, b float64) float64 { return a / b }),
		"__pow":  arithmetic("__pow", math.Pow),
		"__unm":  arithmetic("__unm", func(a, _ float64) float64 { return -a }),
		"__call": refuse("call"), "__len": refuse("get length of"),
		"__index": refuse("index"), "__newindex": refuse("index"),
	}.table(nil)
}

// finishTable takes a new table and, if its last items are yet to be stored, the
// index of the first and their values.
func finishTable(c call) int {
	t := c.subject()
	for i := 3; i <= c.GetTop(); i++ {
		t.RawSetInt(c.integer(2)+i-3, c.Get(i))
	}
	adoptFarKeys(t, t.Len())
	return c.give(t)
}

func loopBound(c call) int {
	n, ok := asNumber(c.Get(1))
	if !ok {
		c.fail("'for' %s must be a number", c.Get(2))
	}
	return c.give(vm.LNumber(n))
}
