package main

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wilt/wilt/store/command"
)

// invalidArguments is redis-cli's answer to a line that it cannot split.
const invalidArguments = "Invalid argument(s)"

// printReply writes what redis-cli --no-raw does over RESP2.
func printReply(w *bufio.Writer, reply command.Reply) {
	if reply.Kind == command.KindVerbatim {
		w.WriteString(reply.Text)
		return
	}
	printIndented(w, reply, 0)
}

// printIndented indents every line but the first, which its caller has begun.
func printIndented(w *bufio.Writer, reply command.Reply, indent int) {
	switch reply.Kind {
	case command.KindNull, command.KindNullArray:
		w.WriteString("(nil)\n")
	case command.KindStatus:
		fmt.Fprintln(w, reply.Text)
	case command.KindError:
		fmt.Fprintln(w, "(error)", inert(reply.Text))
	case command.KindInteger, command.KindBoolean:
		fmt.Fprintln(w, "(integer)", reply.Int)
	case command.KindBulk, command.KindDouble, command.KindVerbatim, command.KindBigNumber:
		printQuoted(w, reply.Text)
	case command.KindArray, command.KindSet, command.KindPush, command.KindMap, command.KindPairs:
		if len(reply.Items) == 0 {
			w.WriteString("(empty array)\n")
		}
		width := len(strconv.Itoa(len(reply.Items)))
		margin := 0
		for i, item := range reply.Items {
			fmt.Fprintf(w, "%*d) ", margin+width, i+1)
			printIndented(w, item, indent+width+len(") "))
			margin = indent
		}
	case command.KindNoReply:
	}
}

func printQuoted(w *bufio.Writer, text string) {
	const special, letters = "\\\"\n\r\t\a\b", `\"nrtab`
	w.WriteByte('"')
	for _, c := range []byte(text) {
		if c >= ' ' && c <= '~' && c != '\\' && c != '"' {
			w.WriteByte(c)
		} else if i := strings.IndexByte(special, c); i >= 0 {
			w.WriteString(`\` + letters[i:i+1])
		} else {
			w.WriteString(hexEscape(c))
		}
	}
	w.WriteString("\"\n")
}

// inert escapes what a terminal would obey or hide rather than show. An error
// text can quote the user's arguments.
func inert(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsPrint(r) && r != utf8.RuneError {
			out.WriteString(text[:size])
		} else {
			for i := range size {
				out.WriteString(hexEscape(text[i]))
			}
		}
		text = text[size:]
	}
	return out.String()
}

func hexEscape(c byte) string {
	const digits = "0123456789abcdef"
	return string([]byte{'\\', 'x', digits[c>>4], digits[c&15]})
}
