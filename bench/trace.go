package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/workload"
)

// traceCase is a trace, and how many entries a cache may hold of it. With no Path,
// the trace is the workload's Zipf tape.
type traceCase struct {
	Path    string
	Entries int
}

// parseTrace reads a flag such as "oltp.txt.gz:2000,15000".
func parseTrace(flag string) (cases []traceCase, err error) {
	colon := strings.LastIndexByte(flag, ':')
	if colon < 1 {
		return nil, errors.New("want PATH:ENTRIES, or several ENTRIES with commas")
	}
	for size := range strings.SplitSeq(flag[colon+1:], ",") {
		entries, err := strconv.Atoi(size)
		if err != nil || entries < 1 {
			return nil, fmt.Errorf("%q is not a number of entries", size)
		}
		cases = append(cases, traceCase{flag[:colon], entries})
	}
	_, err = os.Stat(flag[:colon])
	return cases, err
}

func (c traceCase) String() string {
	name, _, _ := strings.Cut(filepath.Base(c.Path), ".")
	if c.Path == "" {
		name = "Zipf"
	}
	return name + ", room for " + harness.Count(c.Entries)
}

// tape numbers the trace's ids, one a line, in order of first use.
func (c traceCase) tape(w workload.Workload) (tape workload.Tape, err error) {
	if c.Path == "" {
		return w.Zipf(), nil
	}
	file, err := os.Open(c.Path)
	if err != nil {
		return tape, err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.EqualFold(filepath.Ext(c.Path), ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return tape, fmt.Errorf("%s: %w", c.Path, err)
		}
	}
	var requests []int
	numbers, lines := map[string]int{}, bufio.NewScanner(text)
	for lines.Scan() {
		if id := strings.Trim(lines.Text(), " \t\ufeff"); id != "" {
			if _, known := numbers[id]; !known {
				numbers[id] = len(numbers)
			}
			requests = append(requests, numbers[id])
		}
	}
	switch {
	case lines.Err() != nil:
		return tape, fmt.Errorf("%s: %w", c.Path, lines.Err())
	case len(numbers) <= c.Entries || len(numbers) > workload.MaxEntries:
		return tape, fmt.Errorf("%s has %d ids; want more than %d, up to %d", c.Path, len(numbers), c.Entries, workload.MaxEntries)
	}
	return w.Replay(requests), nil
}
