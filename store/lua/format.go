package lua

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// format is string.format.
func format(c call) int {
	out, template := builder{call: c}, c.text(1)
	for arg := 2; ; {
		c.step()
		plain, rest, found := strings.Cut(template, "%")
		if out.add(plain); !found {
			return c.give(out.value())
		}
		if template, found = strings.CutPrefix(rest, "%"); found {
			out.add("%")
			continue
		}
		if arg > c.GetTop() {
			c.failArgument(arg, "no value")
		}
		var d directive
		d, template = c.cutDirective(rest)
		d.add(&out, arg)
		arg++
	}
}

// directive is what follows a percent sign, as in "-8.3f".
type directive struct {
	flags     string
	width     int
	precision int // -1 if there is none
	verb      string
}

func (c call) cutDirective(text string) (d directive, rest string) {
	span := func(of string) (taken string) {
		rest = strings.TrimLeft(text, of)
		taken, text = text[:len(text)-len(rest)], rest
		return taken
	}
	number := func() int {
		digits := span("0123456789")
		if len(digits) > 2 {
			c.fail("invalid format (width or precision too long)")
		}
		n, _ := strconv.Atoi(digits) // no digits are 0
		return n
	}
	if d.flags = span("-+ #0"); len(d.flags) > 5 {
		c.fail("invalid format (repeated flags)")
	}
	d.width, d.precision = number(), -1
	if after, ok := strings.CutPrefix(text, "."); ok {
		text = after
		d.precision = number()
	}
	d.verb = text[:min(len(text), 1)]
	return d, text[len(d.verb):]
}

var unsigned = strings.NewReplacer("+", "", " ", "")

// add prints the argument with that number.
func (d directive) add(out *builder, arg int) {
	c := out.call
	switch d.verb {
	case "d", "i":
		out.add(fmt.Sprintf(d.inGo("d"), toInt64(c.number(arg))))
	case "u", "o", "x", "X":
		n := uint64(toInt64(c.number(arg)))
		if x := c.number(arg); x >= 1<<63 {
			n ^= uint64(toInt64(x - 1<<63))
		}
		if d.flags = unsigned.Replace(d.flags); n == 0 {
			d.flags = strings.ReplaceAll(d.flags, "#", "")
		}
		out.add(fmt.Sprintf(d.inGo(strings.Replace(d.verb, "u", "d", 1)), n))
	case "e", "E", "f", "g", "G":
		out.add(d.float(c.number(arg)))
	case "c":
		out.add(beforeZero(d.pad(string([]byte{byte(c.integer(arg))}))))
	case "s":
		// Lua leaves a short string, or one to be cut, to C.
		text := c.text(arg)
		if d.precision >= 0 {
			text = text[:min(len(text), d.precision)]
		}
		if len(text) < 100 {
			text = d.pad(beforeZero(text))
		}
		out.add(text)
	case "q":
		c.reserveLarge(4 * int64(len(c.text(arg))))
		out.add(`"` + quoted.Replace(c.text(arg)) + `"`)
	default:
		c.fail("invalid option '%%%s' to 'format'", d.verb)
	}
}

var quoted = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", "\\\n", "\r", `\r`, "\x00", `\000`)

func (d directive) float(n float64) string {
	if isFinite(n) {
		if d.precision < 0 { // Go's default for %g is another
			d.precision = 6
		}
		return fmt.Sprintf(d.inGo(d.verb), n)
	}
	text := formatSpecial(n)
	if d.verb == "E" || d.verb == "G" {
		text = strings.ToUpper(text)
	}
	for _, sign := range []string{"+", " "} {
		if strings.Contains(d.flags, sign) && !math.Signbit(n) {
			return d.pad(sign + text)
		}
	}
	return d.pad(text)
}

// inGo returns the directive for package fmt.
func (d directive) inGo(verb string) string {
	text := "%" + d.flags
	if d.width > 0 {
		text += strconv.Itoa(d.width)
	}
	if d.precision >= 0 {
		text += "." + strconv.Itoa(d.precision)
	}
	return text + verb
}

// pad counts bytes, where package fmt counts runes.
func (d directive) pad(text string) string {
	padding := strings.Repeat(" ", max(d.width-len(text), 0))
	if strings.Contains(d.flags, "-") {
		return text + padding
	}
	return padding + text
}
