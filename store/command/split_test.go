package command

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		" \t":                {},
		"SET\tk  v\r\n":      {"SET", "k", "v"},
		`"" ''`:              {"", ""},
		`"a b\n\x41\xZ\"\q"`: {"a b\nAxZ\"q"},
		`'a\n\'b'`:           {`a\n'b`},
		`k="a b" # \n`:       {"k=a b", "#", `\n`},
	} {
		got, err := Split(line)
		require.NoError(t, err, line)
		assert.Equal(t, want, append([]string{}, got...), line)
	}
	for line, want := range map[string]string{
		`"a`: "unclosed quote", `a'`: "unclosed quote", `"a\"`: "unclosed quote",
		`"a"bc`:      `closing quote must be followed by a space, not "b"`,
		"'a'\u00a0b": `closing quote must be followed by a space, not "\u00a0"`,
	} {
		_, err := Split(line)
		assert.EqualError(t, err, want, line)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`SET "k\x00" 'v\'' w`)
	f.Fuzz(func(t *testing.T, line string) {
		if args, err := Split(line); err == nil {
			assert.LessOrEqual(t, len(strings.Join(args, "")), len(line))
			if !strings.ContainsAny(line, "\"'\v\f") {
				blank := func(r rune) bool { return strings.ContainsRune(blanks, r) }
				assert.Equal(t, fmt.Sprint(strings.FieldsFunc(line, blank)), fmt.Sprint(args))
			}
		}

		// Any bytes can be written as one argument.
		var quoted strings.Builder
		for _, c := range []byte(line) {
			fmt.Fprintf(&quoted, `\x%02x`, c)
		}
		args, err := Split(`"` + quoted.String() + `"`)
		require.NoError(t, err)
		assert.Equal(t, []string{line}, args)
	})
}
