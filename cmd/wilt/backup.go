package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

// backup is silent when it succeeds, as cron expects.
func backup(dir, file string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; backup takes the directory first, and a snapshot can simply be copied", dir)
	}
	if info, err := os.Stat(file); file == "-" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; give the name that the backup is to have", file)
	}
	return durable.Backup(dir, file)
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
	// A new mock clock stands at 1970, so what is due is left for the service to hear of.
	s, err := openDir(dir, durable.Options{Store: store.Options{ManualSweep: true, Clock: clock.NewMock()}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if s.Stats().Keys > 0 || s.DiskStats().Pending > 0 {
		return fmt.Errorf("%s has data already; import into a new directory", dir)
	}
	if err = s.Restore(f); err == nil {
		err = s.Compact()
	}
	if err != nil {
		return fmt.Errorf("import %s: %w", file, err)
	}
	std.logf("imported keys: %d, fields: %d, pending expiries: %d", s.Stats().Keys, s.Stats().Fields, s.DiskStats().Pending)
	return nil
}

// rehearse checks that a snapshot can be restored, and rewinds it.
func rehearse(f *os.File) error {
	contents := bufio.NewReader(f)
	if start, _ := contents.Peek(16); isExport(string(start)) {
		return errExport
	}
	s, err := store.New(store.Options{ManualSweep: true})
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Restore(contents); err != nil {
		return err
	}
	return rewind(f)
}

func salvage(dir string, std console) error {
	account, err := durable.Salvage(dir)
	if err == nil {
		std.logf("%s", cmp.Or(account, dir+" is sound, and is left as it is"))
	}
	return err
}
