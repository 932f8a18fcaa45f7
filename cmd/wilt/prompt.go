package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/peterh/liner"
)

// prompt is the shell on a terminal.
type prompt struct {
	*shell
	std     console
	editor  *liner.State
	history string // a path, or empty
}

func openPrompt(sh *shell, std console) *prompt {
	p := &prompt{shell: sh, std: std, editor: liner.NewLiner(), history: historyPath()}
	p.editor.SetCtrlCAborts(true)
	p.editor.SetMultiLineMode(true)
	p.editor.SetTabCompletionStyle(liner.TabPrints)
	p.editor.SetWordCompleter(sh.complete)
	// The editor's own reader gives up at the first long line.
	past, _ := os.ReadFile(p.history) // No file is no history.
	for line := range strings.Lines(string(past)) {
		p.editor.AppendHistory(strings.TrimRight(line, "\r\n"))
	}
	return p
}

func historyPath() string {
	if path, ok := os.LookupEnv("WILT_HISTORY"); ok {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".wilt_history")
}

func (p *prompt) loop() error {
	fmt.Fprintln(p.std.out, "HELP lists the commands, Tab completes them, Ctrl-D leaves.")
	for {
		label := "wilt> "
		if p.session.InTransaction() {
			label = "wilt(TX)> "
		}
		line, err := readCommand(label, p.editor.Prompt)
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			continue
		case errors.Is(err, io.EOF):
			fmt.Fprintln(p.std.out)
			return nil
		case err != nil:
			return err
		// The history has a line an entry, and would recall a part of a value as a command.
		case strings.TrimSpace(line) != "" && !strings.Contains(line, "\n"):
			p.editor.AppendHistory(line)
		}
		args, err := split(line)
		if err != nil {
			fmt.Fprintf(p.out, "%s: %v\n", invalidArguments, err)
		}
		_, more := p.execute(args)
		if err := p.out.Flush(); err != nil || !more {
			return err
		}
	}
}

// readCommand asks for lines until no quote is open, so that a pasted value of
// several lines stays one value.
func readCommand(label string, ask func(label string) (string, error)) (string, error) {
	var lines []string
	for quote := byte(0); ; label = fmt.Sprintf("%c...> ", quote) {
		line, err := ask(label)
		if err != nil {
			return "", err
		}
		lines = append(lines, line)
		if quote = openQuote(quote, line); quote == 0 {
			return strings.Join(lines, "\n"), nil
		}
	}
}

// close gives the terminal back and keeps the history. It may run during loop.
func (p *prompt) close() {
	p.editor.Close()
	if p.history == "" {
		return
	}
	var lines strings.Builder
	_, err := p.editor.WriteHistory(&lines)
	if err := errors.Join(err, os.WriteFile(p.history, p.knownCommands(lines.String()), 0o600)); err != nil {
		p.std.logf("history not kept: %v", err)
	}
}

// knownCommands returns the lines that begin with one of the shell's commands. None
// of those takes a password, unlike AUTH, HELLO, CONFIG, a typo of one, or a stray paste.
func (sh *shell) knownCommands(history string) (kept []byte) {
	for line := range strings.Lines(history) {
		if words := strings.Fields(line); len(words) > 0 {
			if _, known := sh.table.Lookup(words[0]); known {
				kept = append(kept, line...)
			}
		}
	}
	return kept
}

// keyword matches an option in a command's syntax.
var keyword = regexp.MustCompile(`\b[A-Z]{2,}\b`)

// complete offers, for the word before the cursor, the names of commands or the
// options of the line's command.
func (sh *shell) complete(line string, cursor int) (head string, words []string, tail string) {
	runes := []rune(line)
	head, tail = string(runes[:cursor]), string(runes[cursor:])
	start := strings.LastIndexByte(head, ' ') + 1
	head, typed := head[:start], head[start:]

	var candidates []string
	if before := strings.Fields(head); len(before) == 0 || strings.EqualFold(before[0], "HELP") {
		for _, spec := range sh.specs() {
			candidates = append(candidates, spec.Name)
		}
	} else if spec, ok := sh.table.Lookup(before[0]); ok {
		candidates = keyword.FindAllString(spec.Syntax, -1)
	}
	for _, word := range candidates {
		if strings.HasPrefix(word, strings.ToUpper(typed)) {
			words = append(words, word+" ")
		}
	}
	slices.Sort(words)
	return head, slices.Compact(words), tail
}
