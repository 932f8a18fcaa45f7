package lua

import (
	"slices"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

const (
	maxCaptures = 32
	// maxChoices bounds the recursion, which takes a level for each repetition in
	// the pattern, whatever the length of the text.
	maxChoices = 5000
)

// matcher finds a Lua pattern in a text by backtracking. That can take for ever,
// so every step asks the budget.
type matcher struct {
	call          call
	text, pattern string
	anchored      bool
	depth         int

	// The latest match.
	start, end int
	captures   []span
}

// span is a capture. Its end is an offset or one of the constants.
type span struct{ start, end int }

const (
	stillOpen    = -1
	positionOnly = -2
)

// find looks for the first match that starts at or after from.
func (m *matcher) find(from int) bool {
	for m.start = from; m.start <= len(m.text); m.start++ {
		m.captures = m.captures[:0]
		if found := m.matches(m.start, m.pattern); found || m.anchored {
			return found
		}
	}
	return false
}

// resume returns where to look for the match after this one.
func (m *matcher) resume() int { return max(m.end, m.start+1) }

// matches reports whether pattern fits the text from offset i, and sets end if so.
func (m *matcher) matches(i int, pattern string) bool {
	if m.depth++; m.depth > maxChoices {
		m.call.fail("pattern too complex")
	}
	defer func() { m.depth-- }()
	for i >= 0 {
		m.call.step()
		switch {
		case pattern == "", pattern == "$":
			m.end = i
			return pattern == "" || i == len(m.text)
		case strings.HasPrefix(pattern, "()"):
			return m.open(span{i, positionOnly}, pattern[2:])
		case pattern[0] == '(':
			return m.open(span{i, stillOpen}, pattern[1:])
		case pattern[0] == ')':
			return m.close(i, pattern[1:])
		case strings.HasPrefix(pattern, "%b"):
			i, pattern = m.balanced(i, pattern[2:])
		case strings.HasPrefix(pattern, "%f"):
			i, pattern = m.frontier(i, pattern[2:])
		case len(pattern) > 1 && pattern[0] == '%' && isDigit(pattern[1]):
			i, pattern = m.again(i, int(pattern[1])-'1'), pattern[2:]
		default:
			class, rest := m.cutClass(pattern)
			if rest != "" && strings.IndexByte("?*+-", rest[0]) >= 0 {
				return m.repeated(i, class, rest[0], rest[1:])
			}
			if !m.fits(i, class) {
				return false
			}
			i, pattern = i+1, rest
		}
	}
	return false
}

func (m *matcher) repeated(i int, class string, how byte, rest string) bool {
	if how == '-' {
		for ; !m.matches(i, rest); i++ {
			if !m.fits(i, class) {
				return false
			}
		}
		return true
	}
	end := i
	for (how != '?' || end == i) && m.fits(end, class) {
		m.call.step()
		end++
	}
	if how == '+' {
		i++
	}
	for ; end >= i; end-- {
		if m.matches(end, rest) {
			return true
		}
	}
	return false
}

func (m *matcher) open(capture span, rest string) bool {
	if len(m.captures) == maxCaptures {
		m.call.fail("too many captures")
	}
	m.captures = append(m.captures, capture)
	if m.matches(capture.start, rest) {
		return true
	}
	m.captures = m.captures[:len(m.captures)-1]
	return false
}

func (m *matcher) close(i int, rest string) bool {
	for n, capture := range slices.Backward(m.captures) {
		if capture.end != stillOpen {
			continue
		}
		m.captures[n].end = i
		if m.matches(i, rest) {
			return true
		}
		m.captures[n].end = stillOpen
		return false
	}
	m.call.fail("invalid pattern capture")
	return false
}

// balanced matches %b. Like frontier and again, it returns the offset after its
// match, or -1.
func (m *matcher) balanced(i int, pattern string) (end int, rest string) {
	if len(pattern) < 2 {
		m.call.fail("unbalanced pattern")
	}
	if !strings.HasPrefix(m.text[i:], pattern[:1]) {
		return -1, ""
	}
	for end, level := i+1, 1; end < len(m.text); end++ {
		switch m.text[end] {
		case pattern[1]:
			if level--; level == 0 {
				return end + 1, pattern[2:]
			}
		case pattern[0]:
			level++
		}
	}
	return -1, ""
}

// frontier matches %f. Before and after the text are zero bytes.
func (m *matcher) frontier(i int, pattern string) (end int, rest string) {
	if !strings.HasPrefix(pattern, "[") {
		m.call.fail("missing '[' after '%%f' in pattern")
	}
	set, rest := m.cutClass(pattern)
	var before, after byte
	if i > 0 {
		before = m.text[i-1]
	}
	if i < len(m.text) {
		after = m.text[i]
	}
	if inSet(before, set) || !inSet(after, set) {
		return -1, ""
	}
	return i, rest
}

// again matches the text of the nth capture, counted from 0.
func (m *matcher) again(i, n int) (end int) {
	if n < 0 || n >= len(m.captures) || m.captures[n].end == stillOpen {
		m.call.fail("invalid capture index")
	}
	if capture := m.captures[n]; capture.end != positionOnly && strings.HasPrefix(m.text[i:], m.text[capture.start:capture.end]) {
		return i + capture.end - capture.start
	}
	return -1
}

// cutClass takes from pattern what stands for one byte: a, ., %a or [a-z].
func (m *matcher) cutClass(pattern string) (class, rest string) {
	n := 1
	switch pattern[0] {
	case '%':
		if n++; n > len(pattern) {
			m.call.fail("malformed pattern (ends with '%%')")
		}
	case '[':
		if strings.HasPrefix(pattern, "[^") {
			n++
		}
		// The first member may be a bracket.
		for first := n; n < len(pattern) && (n == first || pattern[n] != ']'); n++ {
			if pattern[n] == '%' {
				n++
			}
		}
		if n++; n > len(pattern) {
			m.call.fail("malformed pattern (missing ']')")
		}
	}
	return pattern[:n], pattern[n:]
}

// fits reports whether the text has a byte of the class at offset i.
func (m *matcher) fits(i int, class string) bool {
	if i >= len(m.text) {
		return false
	}
	switch b := m.text[i]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(b, class[1])
	case '[':
		return inSet(b, class)
	default:
		return b == class[0]
	}
}

// inSet takes a set with its brackets.
func inSet(b byte, set string) bool {
	members, inverted := strings.CutPrefix(set[1:len(set)-1], "^")
	for members != "" {
		var found bool
		switch {
		case len(members) > 1 && members[0] == '%':
			found, members = inClass(b, members[1]), members[2:]
		case len(members) > 2 && members[1] == '-':
			found, members = members[0] <= b && b <= members[2], members[3:]
		default:
			found, members = b == members[0], members[1:]
		}
		if found {
			return !inverted
		}
	}
	return inverted
}

// inClass takes the byte after a percent sign. A capital inverts its class.
func inClass(b, name byte) (found bool) {
	const smallBit = 'a' - 'A'
	letter := 'a' <= b|smallBit && b|smallBit <= 'z'
	switch name | smallBit {
	case 'a':
		found = letter
	case 'c':
		found = b < ' ' || b == 0x7f
	case 'd':
		found = isDigit(b)
	case 'l':
		found = letter && b&smallBit != 0
	case 'p':
		found = ' ' < b && b < 0x7f && !letter && !isDigit(b)
	case 's':
		found = strings.IndexByte(blanks, b) >= 0
	case 'u':
		found = letter && b&smallBit == 0
	case 'w':
		found = letter || isDigit(b)
	case 'x':
		found = isDigit(b) || letter && b|smallBit <= 'f'
	case 'z':
		found = b == 0
	default:
		return b == name
	}
	return found == (name&smallBit != 0)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// capture returns the nth, counted from 0. With none, the first is the whole match.
func (m *matcher) capture(n int) vm.LValue {
	switch {
	case n == 0 && len(m.captures) == 0:
		return m.call.part(m.text[m.start:m.end])
	case n >= len(m.captures):
		m.call.fail("invalid capture index")
	case m.captures[n].end == stillOpen:
		m.call.fail("unfinished capture")
	case m.captures[n].end == positionOnly:
		return vm.LNumber(m.captures[n].start + 1)
	}
	return m.call.part(m.text[m.captures[n].start:m.captures[n].end])
}

func (m *matcher) results() []vm.LValue {
	values := make([]vm.LValue, max(len(m.captures), 1))
	for n := range values {
		values[n] = m.capture(n)
	}
	return values
}
