package lua

import (
	"fmt"
	"math"
	"strconv"

	vm "github.com/yuin/gopher-lua"
)

const maxJSONDepth = 1000

var jsonLibrary = library{
	"encode": encodeJSON,
	"decode": decodeJSON,
	"decode_array_with_array_mt": func(c call) int {
		return c.give(c.switchSetting(1, &c.machine.json.markArrays))
	},
	"encode_number_precision": func(c call) int {
		return c.give(c.numberSetting(1, &c.machine.json.digits, 1, luaDigits))
	},
	"encode_sparse_array": func(c call) int {
		s := &c.machine.json
		return c.give(c.switchSetting(1, &s.sparseAsObject),
			c.numberSetting(2, &s.sparseRatio, 0, math.MaxInt32), c.numberSetting(3, &s.sparseFrom, 0, math.MaxInt32))
	},
}

// jsonSettings last for one run of a script.
type jsonSettings struct {
	markArrays bool // so that an empty array is encoded as one again
	digits     int
	// An array is sparse if it is longer than sparseFrom, and than sparseRatio times
	// the number of its items.
	sparseRatio, sparseFrom int
	sparseAsObject          bool // or else it is an error
}

var defaultJSON = jsonSettings{digits: luaDigits, sparseRatio: 2, sparseFrom: 10}

// switchSetting changes a setting if there is an argument, and returns it.
func (c call) switchSetting(i int, setting *bool) vm.LValue {
	switch c.Get(i) {
	case vm.LNil:
	case vm.LTrue, vm.LString("on"):
		*setting = true
	case vm.LFalse, vm.LString("off"):
		*setting = false
	default:
		c.failArgument(i, "invalid option '"+c.text(i)+"'")
	}
	return vm.LBool(*setting)
}

func (c call) numberSetting(i int, setting *int, least, most int) vm.LValue {
	n := c.integerOr(i, *setting)
	if n < least || n > most {
		c.failArgument(i, fmt.Sprintf("expected integer between %d and %d", least, most))
	}
	*setting = n
	return vm.LNumber(n)
}

var jsonNull = &vm.LUserData{Metatable: primitiveMeta}

// arrayMark is the field of a metatable that makes an empty table an array.
const arrayMark = "__is_cjson_array"

func encodeJSON(c call) int {
	if c.GetTop() != 1 {
		c.failArgument(1, "expected 1 argument")
	}
	e := jsonEncoder{builder{call: c}, &c.machine.json}
	e.encode(c.Get(1), 1)
	return c.give(e.value())
}

type jsonEncoder struct {
	builder
	*jsonSettings
}

func (e *jsonEncoder) refuse(v vm.LValue, reason string) {
	e.call.fail("Cannot serialise %s: %s", v.Type(), reason)
}

func (e *jsonEncoder) encode(v vm.LValue, depth int) {
	e.call.step()
	switch v := v.(type) {
	case vm.LString:
		e.quote(string(v))
	case vm.LNumber:
		e.add(e.number(v))
	case vm.LBool:
		e.add(v.String())
	case *vm.LNilType, *vm.LUserData:
		e.add("null")
	case *vm.LTable:
		if depth > maxJSONDepth {
			e.call.fail("Cannot serialise, excessive nesting (%d)", depth)
		}
		if length, isArray := e.arrayLength(v); isArray {
			e.array(v, length, depth)
		} else {
			e.object(v, depth)
		}
	default:
		e.refuse(v, "type not supported")
	}
}

func (e *jsonEncoder) number(n vm.LNumber) string {
	if !isFinite(float64(n)) {
		e.refuse(n, "must not be NaN or Inf")
	}
	return strconv.FormatFloat(float64(n), 'g', e.digits, 64)
}

var jsonEscapes = func() (escapes [256]string) {
	for b := range ' ' {
		escapes[b] = fmt.Sprintf(`\u%04x`, b)
	}
	escapes[0x7f] = `\u007f`
	for i := range len(escapedBytes) {
		escapes[escapedBytes[i]] = `\` + escapeLetters[i:i+1]
	}
	return escapes
}()

// The bytes that JSON escapes with one letter, and those letters.
const escapedBytes, escapeLetters = "\"\\/\b\f\n\r\t", `"\/bfnrt`

func (e *jsonEncoder) quote(text string) {
	e.add(`"`)
	plainFrom := 0
	for i := range len(text) {
		if escape := jsonEscapes[text[i]]; escape != "" {
			e.add(text[plainFrom:i])
			e.add(escape)
			plainFrom = i + 1
		}
	}
	e.add(text[plainFrom:])
	e.add(`"`)
}

func (e *jsonEncoder) arrayLength(t *vm.LTable) (length float64, isArray bool) {
	if vm.LVAsBool(e.call.GetMetaField(t, arrayMark)) {
		return float64(t.Len()), true
	}
	items := 0.0
	for key := range entries(t) {
		n, ok := key.(vm.LNumber)
		if !ok || n < 1 || float64(n) != math.Floor(float64(n)) {
			return 0, false
		}
		length, items = max(length, float64(n)), items+1
	}
	sparse := e.sparseRatio > 0 && length > items*float64(e.sparseRatio) && length > float64(e.sparseFrom)
	if sparse && !e.sparseAsObject {
		e.refuse(t, "excessively sparse array")
	}
	return length, length > 0 && !sparse
}

func (e *jsonEncoder) array(t *vm.LTable, length float64, depth int) {
	e.add("[")
	for i := 1.0; i <= length; i++ {
		if i > 1 {
			e.add(",")
		}
		e.encode(rawGet(t, vm.LNumber(i)), depth+1)
	}
	e.add("]")
}

func (e *jsonEncoder) object(t *vm.LTable, depth int) {
	e.add("{")
	separator := ""
	for key, value := range entries(t) {
		e.add(separator)
		separator = ","
		switch key := key.(type) {
		case vm.LString:
			e.quote(string(key))
		case vm.LNumber:
			e.quote(e.number(key))
		default:
			e.refuse(key, "table key must be a number or string")
		}
		e.add(":")
		e.encode(value, depth+1)
	}
	e.add("}")
}
