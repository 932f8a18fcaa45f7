package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/wilt/wilt/store/command"
)

// maxLine leaves room for the largest value, and refuses an endless line.
const maxLine = 1 << 30

// What follows such a line may be the rest of a value, so none of it may run.
var errOpenQuote = errors.New(`unclosed quote, so the rest of the script did not run; write a line break inside quotes as \n or \r`)

// script is one run of the commands on standard input.
type script struct {
	*shell
	std    console
	number int   // of the current line
	multi  int   // the line of the open MULTI
	queued []int // the line of each command since
	failed bool
}

// runScript goes on after a command fails.
func (sh *shell) runScript(std console) error {
	s := &script{shell: sh, std: std}
	err := s.runLines(newLineReader(flushingReader{std.in, sh.out}, maxLine))
	if err != nil {
		err = fmt.Errorf("line %d: %w", s.number, err)
	}
	switch err = errors.Join(err, sh.out.Flush()); {
	case err != nil:
		return err
	case sh.session.InTransaction():
		return fmt.Errorf("line %d: this MULTI has no EXEC, so the commands after it did not run", s.multi)
	case s.failed:
		return errReported
	}
	return nil
}

func (s *script) runLines(lines *lineReader) error {
	for s.number = 1; ; s.number++ {
		line, err := lines.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case s.number == 1 && isExport(line):
			return errExport
		case s.number == 1 && strings.HasPrefix(line, snapshotMagic):
			return errors.New("this is a snapshot, not a script; open it with --file")
		}
		switch args, err := split(line); {
		case err != nil:
			fmt.Fprintln(s.out, invalidArguments)
			if openQuote(0, line) != 0 {
				return errOpenQuote
			}
			s.report(s.number, err.Error())
		case len(args) > 0 && !s.runCommand(args):
			return nil
		}
	}
}

// runCommand reports whether to go on.
func (s *script) runCommand(args []string) bool {
	queueing := s.session.InTransaction()
	reply, more := s.execute(args)
	switch {
	case !queueing && s.session.InTransaction():
		s.multi, s.queued = s.number, s.queued[:0]
	case queueing && reply.Kind == command.KindStatus && reply.Text == "QUEUED":
		s.queued = append(s.queued, s.number)
	case queueing && reply.Kind == command.KindArray: // EXEC's
		for i, number := range s.queued {
			s.reportErrors(number, reply.Items[i])
		}
	default:
		s.reportErrors(s.number, reply)
	}
	return more
}

func (s *script) reportErrors(number int, reply command.Reply) {
	if reply.Kind == command.KindError {
		// Standard error often goes to a log, and the arguments may be AUTH's.
		text, _, _ := strings.Cut(reply.Text, ", with args beginning with:")
		s.report(number, text)
	}
	for _, item := range reply.Items {
		s.reportErrors(number, item)
	}
}

func (s *script) report(number int, problem string) {
	s.failed = true
	s.out.Flush() // so that a terminal shows the two streams in order
	s.std.logf("line %d: %s", number, problem)
}

// flushingReader sends pending replies before it waits for input, so that a
// program can converse with wilt over pipes while a file's replies go in bulk.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	r.out.Flush() // The last flush reports the error.
	return r.in.Read(p)
}
