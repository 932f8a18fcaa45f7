package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestScriptAsEditorsSaveIt(t *testing.T) {
	const clean = "# it's a comment\nSET k \"é b\"\n\nGET \"k\"x\nGET k\n"
	want := outcome{"OK\nInvalid argument(s)\n\"\\xc3\\xa9 b\"\n", "wilt: line 4: closing quote must be followed by a space, not \"x\"\n", exitFailure}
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
		outcome{"OK\nQUEUED\n", "wilt: line 1: this MULTI has no EXEC, so the commands after it did not run\n", exitFailure},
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
	for _, duration := range []string{"90", "-1s", "9999999h", "106752d", "106751d24h", "-1d", "1d-1h", "d", "1d1", "1h1d", "1w"} {
		got := wilt(t, "SET k v PX 5\nADVANCE "+duration+"\nPTTL k", "--clock", "mock")
		assert.Regexp(t, `^OK\n\(error\) ERR ADVANCE takes a duration.*\n\(integer\) 5\n$`, got.out)
	}
}

func TestAdvanceCountsDays(t *testing.T) {
	for duration, left := range map[string]string{"1d": "518400", "1D12H": "475200", "0.5d": "561600", "106751d": "-2"} {
		assert.Equal(t, outcome{out: "OK\nOK\n(integer) " + left + "\n"}, wilt(t, "SET k v EX 604800\nADVANCE "+duration+"\nTTL k", "--clock", "mock"))
	}
}

func TestTextInsideQuotesNeverRuns(t *testing.T) {
	for _, end := range []string{"\n", "\r", "\r\n"} {
		for _, opening := range []string{`SET k "a`, `SET k 'a`, `SET k "a\"`, `SET k 'a\'`, `SET k "a\`, `SET "k"x "a`, `SET k 'a"b"`} {
			got := wilt(t, strings.Join([]string{"PING", opening, "ECHO ran", `last"`}, end))
			assert.Equal(t, outcome{"PONG\nInvalid argument(s)\n", "wilt: line 2: " + errOpenQuote.Error() + "\n", exitFailure}, got, opening)
		}
	}
}

func TestOpenQuoteAgreesWithSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.StringOfN(rapid.RuneFrom([]rune(`"'\ x#`)), 0, 8, -1).Draw(t, "line")
		if _, err := split(line); err == nil || err.Error() == "unclosed quote" {
			require.Equal(t, err != nil, openQuote(0, line) != 0)
		}
	})
}

func TestAFailureNamesItsLine(t *testing.T) {
	got := wilt(t, `SET k v
		# The errors of EXEC belong to the lines that were queued.
		HGET k f
		MULTI
		PING
		HELP GET

		INCR k
		MULTI
		EVAL "return {1, {err = 'ERR inner'}}" 0
		EXEC
		MULTI
		AUTH secret
		EXEC`)
	assert.Equal(t, exitFailure, got.status)
	assert.Equal(t, `wilt: line 3: WRONGTYPE Operation against a key holding the wrong kind of value
wilt: line 9: ERR MULTI calls can not be nested
wilt: line 8: ERR value is not an integer or out of range
wilt: line 10: ERR inner
wilt: line 13: ERR unknown command 'AUTH'
wilt: line 14: EXECABORT Transaction discarded because of previous errors.
`, got.err)
}

func TestThePromptReadsOnInsideQuotes(t *testing.T) {
	typed, labels := []string{`SET k "it's`, "# FLUSHALL", `" 'a`, "b'", "PING"}, []string{}
	line, err := readCommand("wilt> ", func(label string) (string, error) {
		labels = append(labels, label)
		return typed[len(labels)-1], nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"wilt> ", `"...> `, `"...> `, "'...> "}, labels)
	args, err := split(line)
	require.NoError(t, err)
	assert.Equal(t, []string{"SET", "k", "it's\n# FLUSHALL\n", "a\nb"}, args)
}

func TestTheHistoryKeepsNoPassword(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	t.Setenv("WILT_HISTORY", path)
	require.NoError(t, os.WriteFile(path, []byte("AUTH from-an-earlier-run\nPING\n"), 0o600))
	require.NoError(t, withInstance(t.Context(), options{}, func(_ context.Context, in *instance) error {
		p := openPrompt(newShell(in, io.Discard), console{})
		defer p.close()
		for _, line := range []string{
			"auth pw", `AUTH "pw`, "ATUH pw", "pw", "HELLO 3 AUTH app pw", "CONFIG SET requirepass pw", "ACL SETUSER app >pw",
			"MIGRATE h 1 k 0 5 AUTH pw", "redis-cli -a pw", "# AUTH pw", " get auth",
		} {
			p.editor.AppendHistory(line)
		}
		return nil
	}))
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "PING\n get auth\n", string(kept))
}

func TestHelp(t *testing.T) {
	assert.Regexp(t, `(?s)@hash\n.* HGETDEL\s.*@shell\n  HELP EXIT QUIT\n`, wilt(t, "HELP").out)
	assert.Regexp(t, `^HEXPIRE key seconds .*\n  \S.*\n$`, wilt(t, "help hexpire").out)
	assert.Contains(t, wilt(t, "HELP @hash").out, "\nHGET key field\n")
	assert.Equal(t, outcome{out: "(error) ERR no help for 'x'; HELP lists the commands\n",
		err: "wilt: line 1: ERR no help for 'x'; HELP lists the commands\n", status: exitFailure}, wilt(t, "HELP x"))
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
