package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/durable"
)

// saves is how saving to --file has gone.
type saves struct {
	mu      sync.Mutex
	last    time.Time // of the last that succeeded or, as in Redis, of the start
	count   int64
	failure error // of the latest
}

// save writes the snapshot of --file or --dir.
func (in *instance) save() error {
	in.forgetSkippedTime()
	if in.dir != nil {
		return in.dir.Compact()
	}
	err := in.file.Save()
	in.saves.mu.Lock()
	defer in.saves.mu.Unlock()
	if in.saves.failure = err; err == nil {
		in.saves.last, in.saves.count = time.Now(), in.saves.count+1
	}
	return err
}

// forgetSkippedTime removes what ADVANCE has made due. The next run starts at the
// present again, where it would be alive.
func (in *instance) forgetSkippedTime() {
	if in.mock != nil {
		in.store.Sweep()
	}
}

// diskStats describes --file as it does --dir.
func (in *instance) diskStats() durable.DiskStats {
	in.saves.mu.Lock()
	defer in.saves.mu.Unlock()
	if in.dir == nil {
		return durable.DiskStats{LastCompaction: in.saves.last, Compactions: in.saves.count, CompactionFailure: in.saves.failure}
	}
	stats := in.dir.DiskStats()
	if stats.Compactions == 0 {
		stats.LastCompaction = in.saves.last
	}
	return stats
}

// sections returns what the shell and the server add to INFO, in Redis's words.
func (in *instance) sections() []command.Section {
	return []command.Section{{Name: "Persistence", Fields: func() (fields []store.Pair) {
		word := func(name, value string) { fields = append(fields, store.Pair{Name: name, Value: value}) }
		figure := func(name string, n int64) { word(name, strconv.FormatInt(n, 10)) }
		status := func(name string, err error) { word(name, map[bool]string{true: "ok", false: "err"}[err == nil]) }
		flag := func(name string, set bool) { word(name, map[bool]string{true: "1", false: "0"}[set]) }

		stats := in.diskStats()
		figure("rdb_last_save_time", stats.LastCompaction.Unix())
		figure("rdb_saves", stats.Compactions)
		status("rdb_last_bgsave_status", stats.CompactionFailure)
		flag("aof_enabled", in.dir != nil)
		if in.dir != nil {
			flag("aof_rewrite_in_progress", stats.Compacting)
			status("aof_last_bgrewrite_status", stats.CompactionFailure)
			status("aof_last_write_status", stats.Failure)
			figure("aof_base_size", stats.SnapshotBytes)
			figure("aof_current_size", stats.SnapshotBytes+stats.LogBytes)
			figure("unsynced_bytes", stats.UnsyncedBytes)
			figure("dropped_tail_bytes", stats.DroppedBytes)
		}
		if err := cmp.Or(stats.Failure, stats.CompactionFailure); err != nil {
			word("last_error", err.Error())
		}
		return fields
	}}}
}

func openDir(path string, options durable.Options) (*durable.Store, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; use it with --file, or move it over with 'wilt import %[1]s DIR'", path)
	}
	s, err := durable.Open(path, options)
	if errors.Is(err, durable.ErrDamaged) {
		err = fmt.Errorf("%w\nrestore a backup, or keep what precedes the damage with 'wilt salvage'", err)
	}
	return s, err
}

func importSnapshot(file, dir string, std console) (err error) {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := rehearse(f); err != nil { // or an empty store would be left, and pass for the data
		return fmt.Errorf("import %s: %w", file, err)
	}
	s, err := openDir(dir, durable.Options{Store: store.Options{ManualSweep: true}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if s.Stats().Keys > 0 {
		return fmt.Errorf("%s has keys already; import into a new directory", dir)
	}
	if err = s.Restore(f); err == nil {
		err = s.Compact()
	}
	if err != nil {
		return fmt.Errorf("import %s: %w", file, err)
	}
	std.logf("imported keys: %d, fields: %d", s.Stats().Keys, s.Stats().Fields)
	return nil
}

// rehearse checks that a snapshot can be restored, and rewinds it.
func rehearse(f *os.File) error {
	s, err := store.New(store.Options{ManualSweep: true})
	if err != nil {
		return err
	}
	defer s.Close()
	contents := bufio.NewReader(f)
	if start, _ := contents.Peek(16); isExport(string(start)) {
		return errExport
	}
	if err := s.Restore(contents); err != nil {
		return err
	}
	_, err = f.Seek(0, io.SeekStart)
	return err
}

func salvage(dir string, std console) error {
	account, err := durable.Salvage(dir)
	if err == nil {
		std.logf("%s", cmp.Or(account, dir+" is sound, and is left as it is"))
	}
	return err
}
