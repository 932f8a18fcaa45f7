package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/lua"
)

var errInterrupted = errors.New("interrupted")

// shell runs lines of commands and prints their replies.
type shell struct {
	table   *command.Table[struct{}]
	session *command.Session[struct{}]
	// out keeps its first error, so the commands run on when nobody reads.
	out *bufio.Writer

	running sync.Mutex // held during a command
	halted  bool       // guarded by running
}

func newShell(in *instance, out io.Writer) *shell {
	sh := &shell{out: bufio.NewWriterSize(out, 64<<10)}
	sh.table = command.NewTable(in.store, command.Host[struct{}]{
		Rows: append(in.commands(), sh.helpCommand()), Sections: in.sections(), ReadOnly: in.readOnly, Scripts: lua.Interpreter{},
	})
	sh.session = sh.table.NewSession(struct{}{})
	return sh
}

// runShell runs the prompt or a script, to its end or that of ctx.
func runShell(ctx context.Context, in *instance, std console) error {
	sh := newShell(in, std.out)
	if !isTerminal(std.in) || !isTerminal(std.out) {
		return sh.until(ctx, func() error { return sh.runScript(std) })
	}
	p := openPrompt(sh, std)
	defer p.close()
	return sh.until(ctx, p.loop)
}

// until runs loop. If ctx ends first, it lets the current command finish and no
// other start, and abandons loop, which may be stuck in a read or a write.
func (sh *shell) until(ctx context.Context, loop func() error) error {
	done := make(chan error, 1)
	go func() { done <- loop() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		sh.running.Lock()
		defer sh.running.Unlock()
		sh.halted = true
		return errInterrupted
	}
}

// execute runs a command and prints its reply. It also reports whether to go on.
func (sh *shell) execute(args []string) (reply command.Reply, more bool) {
	if len(args) == 0 {
		return reply, true
	}
	if strings.EqualFold(args[0], "QUIT") || strings.EqualFold(args[0], "EXIT") {
		return reply, false
	}
	if reply, more = sh.do(args); more {
		printReply(sh.out, reply)
	}
	return reply, more
}

func (sh *shell) do(args []string) (reply command.Reply, ok bool) {
	sh.running.Lock()
	defer sh.running.Unlock()
	if sh.halted {
		return reply, false
	}
	return sh.session.Do(args), true
}
