package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/transfer"
)

// snapshotMagic is how every snapshot begins.
const snapshotMagic = "WILTSNAP"

var errExport = errors.New("this is the output of 'wilt export', which only a server can load\n" +
	"start 'wilt serve --dir DIR' and run 'redis-cli --pipe < FILE'; for a file that 'wilt import' reads, use 'wilt backup'")

// isExport reports whether text begins as a command in the Redis protocol does.
var isExport = regexp.MustCompile(`^\*\d+(\r\n|$)`).MatchString

// export takes no lock, so the file or the directory may be in use.
func export(ctx context.Context, path string, std console) error {
	if isTerminal(std.out) {
		return errors.New("export writes binary data: pipe it to redis-cli --pipe, or redirect it to a file")
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var snapshot io.ReadSeeker = f
	if info, err := f.Stat(); err == nil && info.IsDir() {
		var contents bytes.Buffer
		if err := durable.Snapshot(path, &contents); err != nil {
			return err
		}
		snapshot = bytes.NewReader(contents.Bytes())
	}

	progress := io.Discard
	if isTerminal(std.err) {
		progress = std.err
	}
	if err := exportVerified(ctx, std.out, snapshot, progress); err != nil {
		return fmt.Errorf("export %s: %w", path, err)
	}
	return nil
}

func rewind(snapshot io.Seeker) error {
	if _, err := snapshot.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("the snapshot must be a file, not a pipe: %w", err)
	}
	return nil
}

// exportVerified makes a dry run first, as the receiver obeys commands when
// they arrive and would be left with half of a damaged snapshot.
func exportVerified(ctx context.Context, out io.Writer, snapshot io.ReadSeeker, progress io.Writer) error {
	pass := func(label string, out io.Writer) error {
		if err := rewind(snapshot); err != nil {
			return err
		}
		show := func(t transfer.Totals) { fmt.Fprintf(progress, "\r%s %d keys, %d fields", label, t.Keys, t.Fields) }
		totals, err := transfer.Export(ctx, out, snapshot, transfer.Options{Progress: show})
		show(totals)
		fmt.Fprintf(progress, " (%d expired)\n", totals.Dropped)
		return err
	}
	if err := pass("read", io.Discard); err != nil {
		return err
	}
	return pass("sent", out)
}
