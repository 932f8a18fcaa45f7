package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestScriptAsEditorsSaveIt(t *testing.T) {
	const clean = "# it's a comment\nSET k \"é b\"\n\nGET \"k\nGET k\n"
	want := outcome{"OK\nInvalid argument(s)\n\"\\xc3\\xa9 b\"\n", "wilt: line 4: unclosed quote\n", exitFailure}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		return text
	}
	for name, script := range map[string]string{
		"clean":        clean,
		"CRLF":         crlf,
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"no last end":  strings.TrimSpace(clean),
		"UTF-8 mark":   "\ufeff" + crlf,
		"joined files": "\ufeff" + strings.ReplaceAll(clean, "\nGET", "\n\ufeffGET"),
		"UTF-16LE":     utf16(unicode.LittleEndian),
		"UTF-16BE":     utf16(unicode.BigEndian),
		"lower case":   strings.ToLower(clean),
		"indented":     "  " + strings.ReplaceAll(clean, "\n", " \t\n\t"),
	} {
		assert.Equal(t, want, wilt(t, script), name)
	}
}

func TestBytesThatAreNotTextAreKept(t *testing.T) {
	for _, mark := range []string{"", "\ufeff"} {
		assert.Equal(t, outcome{out: `"\xe9\xff"` + "\n"}, wilt(t, mark+"ECHO \xe9\xff\n"))
	}
}

func TestLongLines(t *testing.T) {
	assert.Equal(t, outcome{out: "OK\n(integer) 8388608\n"}, wilt(t, "SET k "+strings.Repeat("x", 8<<20)+"\nSTRLEN k"))

	lines := newLineReader(strings.NewReader("12345\n123456\n"), 5)
	line, err := lines.next()
	require.NoError(t, err)
	assert.Equal(t, "12345", line)
	_, err = lines.next()
	assert.EqualError(t, err, "longer than 5 bytes")
}

func TestLineCutShortByAnErrorIsNotRun(t *testing.T) {
	in := io.MultiReader(strings.NewReader("PING\nSET k half"), iotest.ErrReader(errors.New("cable out")))
	var out, stderr bytes.Buffer
	status := run(t.Context(), nil, console{in, &out, &stderr})
	assert.Equal(t, outcome{"PONG\n", "wilt: line 2: cable out\n", exitFailure}, outcome{out.String(), stderr.String(), status})
}

func TestHowAScriptEnds(t *testing.T) {
	assert.Equal(t, outcome{}, wilt(t, ""))
	assert.Equal(t, outcome{out: "PONG\n"}, wilt(t, "PING\nquit\nPING\n"))
	assert.Equal(t, outcome{out: "OK\nOK\n"}, wilt(t, "MULTI\nDISCARD\n"))
	assert.Equal(t,
		outcome{"OK\nQUEUED\n", "wilt: the script ends inside MULTI, so the queued commands did not run\n", exitFailure},
		wilt(t, "MULTI\nSET k v\n"))
}

func TestErrorsAreInertOnATerminal(t *testing.T) {
	assert.Equal(t,
		`(error) ERR unknown command 'é\x1b[2J\xc2\x9b\x9b\xe2\x80\xae', with args beginning with: '\x07' `+"\n",
		wilt(t, `"é\x1b[2J\xc2\x9b\x9b\xe2\x80\xae" "\a"`).out)
}

func TestInfoIsPrintedAsItIs(t *testing.T) {
	assert.Equal(t, outcome{out: "# Keyspace\r\n"}, wilt(t, "INFO keyspace"))
}

func TestAdvanceRefusesWhatItCannotDo(t *testing.T) {
	assert.Contains(t, wilt(t, "ADVANCE 1s").out, "--clock mock")
	for _, duration := range []string{"90", "-1s", "1d", "9999999h"} {
		got := wilt(t, "SET k v PX 5\nADVANCE "+duration+"\nPTTL k", "--clock", "mock")
		assert.Regexp(t, `^OK\n\(error\) ERR ADVANCE takes a duration.*\n\(integer\) 5\n$`, got.out)
	}
}

func TestHelp(t *testing.T) {
	assert.Regexp(t, `(?s)@hash\n.* HGETDEL\s.*@shell\n  HELP EXIT QUIT\n`, wilt(t, "HELP").out)
	assert.Regexp(t, `^HEXPIRE key seconds .*\n  \S.*\n$`, wilt(t, "help hexpire").out)
	assert.Contains(t, wilt(t, "HELP @hash").out, "\nHGET key field\n")
	assert.Equal(t, outcome{out: "(error) ERR no help for 'x'; HELP lists the commands\n", status: exitFailure}, wilt(t, "HELP x"))
}

func TestCompletion(t *testing.T) {
	require.NoError(t, withInstance(t.Context(), options{}, func(_ context.Context, in *instance) error {
		sh := newShell(in, io.Discard)
		for typed, want := range map[string][]string{
			"hpexp|":            {"HPEXPIRE ", "HPEXPIREAT ", "HPEXPIRETIME "},
			"help adv|":         {"help ADVANCE "},
			"hexpire é 9 f|1 a": {"hexpire é 9 FIELDS 1 a"},
			"get |":             nil,
			"nosuch n|":         nil,
		} {
			before, after, _ := strings.Cut(typed, "|")
			head, words, tail := sh.complete(before+after, len([]rune(before)))
			var got []string
			for _, word := range words {
				got = append(got, head+word+tail)
			}
			assert.Equal(t, want, got, typed)
		}
		return nil
	}))
}
