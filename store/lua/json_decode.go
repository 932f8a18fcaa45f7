package lua

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	vm "github.com/yuin/gopher-lua"
)

func decodeJSON(c call) int {
	if c.GetTop() != 1 {
		c.failArgument(1, "expected 1 argument")
	}
	text := c.text(1)
	if len(text) > 1 && (text[0] == 0 || text[1] == 0) {
		c.fail("JSON parser does not support UTF-16 or UTF-32")
	}
	d := jsonDecoder{call: c, text: beforeZero(text)}
	d.scan()
	d.decode(1)
	d.expect(tokenEnd, "the end")
	return 1
}

// jsonToken is a kind of token, by the name that cjson's errors give it. A
// malformed token has the problem as its name.
type jsonToken string

const (
	tokenObject    jsonToken = "T_OBJ_BEGIN"
	tokenObjectEnd jsonToken = "T_OBJ_END"
	tokenArray     jsonToken = "T_ARR_BEGIN"
	tokenArrayEnd  jsonToken = "T_ARR_END"
	tokenColon     jsonToken = "T_COLON"
	tokenComma     jsonToken = "T_COMMA"
	tokenString    jsonToken = "T_STRING"
	tokenEnd       jsonToken = "T_END"
)

// fixedTokens are those that have one spelling.
var fixedTokens = []struct {
	text  string
	token jsonToken
	value vm.LValue
}{
	{",", tokenComma, nil}, {":", tokenColon, nil},
	{"{", tokenObject, nil}, {"}", tokenObjectEnd, nil}, {"[", tokenArray, nil}, {"]", tokenArrayEnd, nil},
	{"true", "T_BOOLEAN", vm.LTrue}, {"false", "T_BOOLEAN", vm.LFalse}, {"null", "T_NULL", jsonNull},
}

// jsonNumber is what cjson takes for a number, which is more than JSON does.
var jsonNumber = regexp.MustCompile(`^(?i)[-+]?(?:0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[-+]?\d+)?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)`)

type jsonDecoder struct {
	call call
	text string

	// The token at hand.
	token      jsonToken
	value      vm.LValue // nil unless it is one
	start, end int
}

// decode pushes the value that begins with the token at hand. On the stack, the
// budget sees the tables that are being filled.
func (d *jsonDecoder) decode(depth int) {
	c := d.call
	c.reserve(stepBytes)
	if d.value != nil {
		c.Push(d.value)
		d.scan()
		return
	}
	isArray := d.token == tokenArray
	if !isArray && d.token != tokenObject {
		d.unexpected("value")
	}
	if depth > maxJSONDepth {
		c.fail("Found too many nested data structures (%d) at character %d", depth, d.end)
	}
	closing, expected := tokenObjectEnd, "comma or object end"
	t := c.CreateTable(0, 1)
	if isArray {
		closing, expected, t = tokenArrayEnd, "comma or array end", c.CreateTable(1, 0)
		if c.machine.json.markArrays {
			t.Metatable = c.record(arrayMark, vm.LTrue)
		}
	}
	c.Push(t)
	d.scan()
	for n, more := 1, d.token != closing; more; n, more = n+1, d.skip(tokenComma) {
		key := vm.LValue(vm.LNumber(n))
		if !isArray {
			key = d.value
			d.expect(tokenString, "object key string")
			d.expect(tokenColon, "colon")
		}
		d.decode(depth + 1)
		t.RawSet(key, c.Get(-1))
		c.Pop(1)
	}
	d.expect(closing, expected)
}

func (d *jsonDecoder) skip(token jsonToken) bool {
	found := d.token == token
	if found {
		d.scan()
	}
	return found
}

func (d *jsonDecoder) expect(token jsonToken, description string) {
	if !d.skip(token) {
		d.unexpected(description)
	}
}

func (d *jsonDecoder) unexpected(description string) {
	d.call.fail("Expected %s but found %s at character %d", description, d.token, d.start+1)
}

// scan moves on to the next token.
func (d *jsonDecoder) scan() {
	rest := strings.TrimLeft(d.text[d.end:], " \t\n\r")
	d.start, d.value = len(d.text)-len(rest), nil
	if rest == "" {
		d.token = tokenEnd
		return
	}
	if rest[0] == '"' {
		d.scanString()
		return
	}
	for _, fixed := range fixedTokens {
		if strings.HasPrefix(rest, fixed.text) {
			d.token, d.value, d.end = fixed.token, fixed.value, d.start+len(fixed.text)
			return
		}
	}
	if end := strings.IndexAny(rest, ",]}"); end > 0 { // the expression's time grows with its input
		rest = rest[:end]
	}
	switch number := jsonNumber.FindString(rest); {
	case number != "" && number[0] != '.':
		n, _ := parseNumber(number)
		d.token, d.value, d.end = "T_NUMBER", vm.LNumber(n), d.start+len(number)
	case rest[0] == '-' || rest[0] == '+':
		d.token = "invalid number"
	default:
		d.token = "invalid token"
	}
}

// scanString leaves start at the fault, if there is one.
func (d *jsonDecoder) scanString() {
	out := builder{call: d.call}
	for rest := d.text[d.start+1:]; ; {
		i := strings.IndexAny(rest, `"\`)
		if i < 0 {
			d.token, d.start = "unexpected end of string", len(d.text)
			return
		}
		out.add(rest[:i])
		if rest = rest[i:]; rest[0] == '"' {
			d.token, d.value, d.end = tokenString, out.value(), len(d.text)-len(rest)+1
			return
		}
		text, size := unescape(rest)
		if size == 0 {
			d.token, d.start = "invalid escape code", len(d.text)-len(rest)
			if strings.HasPrefix(rest, `\u`) {
				d.token = "invalid unicode escape code"
			}
			return
		}
		out.add(text)
		rest = rest[size:]
	}
}

// unescape reads the escape that text starts with. Its size is 0 if it is invalid.
func unescape(text string) (meaning string, size int) {
	const unitSize = len(`\u0000`)
	unit := func(text string) (rune, bool) {
		if len(text) < unitSize || text[:2] != `\u` {
			return 0, false
		}
		n, err := strconv.ParseUint(text[2:unitSize], 16, 16)
		return rune(n), err == nil
	}
	if len(text) > 1 {
		if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
			return escapedBytes[i : i+1], 2
		}
	}
	first, ok := unit(text)
	if !ok {
		return "", 0
	}
	if !utf16.IsSurrogate(first) {
		return string(first), unitSize
	}
	second, _ := unit(text[unitSize:])
	if r := utf16.DecodeRune(first, second); r != utf8.RuneError {
		return string(r), 2 * unitSize
	}
	return "", 0
}
