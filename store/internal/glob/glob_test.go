package glob

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern string
		yes, no []string
	}{
		{"*", []string{"", "a", "a/b\n"}, nil},
		{"**", []string{"a"}, []string{""}},
		{"", []string{""}, []string{"a"}},
		{"h?llo", []string{"hello", "h\xffllo"}, []string{"hllo", "héllo", "Hello"}},
		{"a*b*c", []string{"abc", "aXbXbXc", "abcbc"}, []string{"acb", "abcX"}},
		{"[ae]", []string{"a", "e"}, []string{"b", "ae"}},
		{"[^a]", []string{"b", "^"}, []string{"a"}},
		{"[c-a]", []string{"a", "b", "c"}, []string{"d", "-"}},
		{`[\]]`, []string{"]"}, []string{`\`}},
		{"[ab", []string{"a"}, []string{"[ab"}},
		{"[]", nil, []string{"]", "[]"}},
		{`\*`, []string{"*"}, []string{"a"}},
		{`a\`, []string{`a\`}, []string{"a"}},
	} {
		for _, s := range c.yes {
			assert.True(t, Match(c.pattern, s), "%q on %q", c.pattern, s)
		}
		for _, s := range c.no {
			assert.False(t, Match(c.pattern, s), "%q on %q", c.pattern, s)
		}
	}
}

// A matcher that tried every division among the stars would never finish this.
func TestManyStars(t *testing.T) {
	assert.False(t, Match(strings.Repeat("a*", 500)+"b", strings.Repeat("a", 2000)))
}

// exhaustive tries every division among the stars.
func exhaustive(pattern, s string) bool {
	switch {
	case strings.HasPrefix(pattern, "*"):
		return exhaustive(pattern[1:], s) || s != "" && exhaustive(pattern, s[1:])
	case s == "":
		return pattern == ""
	}
	rest, ok := matchByte(pattern, s[0])
	return ok && exhaustive(rest, s[1:])
}

func FuzzMatch(f *testing.F) {
	f.Add("*a*[b-d]?", "xxabcx")
	f.Add(`*[^\]*\`, `a\`)
	f.Fuzz(func(t *testing.T, pattern, s string) {
		got := Match(pattern, s)
		if s != "" && len(s) <= 16 && strings.Count(pattern, "*") <= 6 {
			assert.Equal(t, exhaustive(pattern, s), got)
		}
	})
}
