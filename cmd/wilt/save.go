package main

import (
	"strconv"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
)

// saves is how saving to --file has gone.
type saves struct {
	mu      sync.Mutex
	last    time.Time // of the last that succeeded or, as in Redis, of the start
	count   int64
	failure error // of the latest
}

// save writes the snapshot of --file.
func (in *instance) save() error {
	err := in.file.Save()
	in.saves.mu.Lock()
	defer in.saves.mu.Unlock()
	if in.saves.failure = err; err == nil {
		in.saves.last, in.saves.count = time.Now(), in.saves.count+1
	}
	return err
}

func (in *instance) saveCommand(struct{}, []string) command.Reply {
	switch {
	case in.readOnly:
		return command.Errorf("ERR SAVE writes nothing under --read-only")
	case in.file == nil:
		return command.Errorf("ERR SAVE needs a file: start wilt with --file PATH")
	}
	if err := in.save(); err != nil {
		return command.Errorf("ERR %v", err)
	}
	return command.OK()
}

func (in *instance) lastSave(struct{}, []string) command.Reply {
	in.saves.mu.Lock()
	defer in.saves.mu.Unlock()
	return command.Integer(in.saves.last.Unix())
}

// sections returns what the shell and the server add to INFO, in Redis's words.
// The table replaces these fields with a durable store's own, unless that is read-only.
func (in *instance) sections() []command.Section {
	return []command.Section{{Name: "Persistence", Fields: func() (fields []store.Pair) {
		word := func(name, value string) { fields = append(fields, store.Pair{Name: name, Value: value}) }
		figure := func(name string, n int64) { word(name, strconv.FormatInt(n, 10)) }

		in.saves.mu.Lock()
		defer in.saves.mu.Unlock()
		figure("rdb_last_save_time", in.saves.last.Unix())
		figure("rdb_saves", in.saves.count)
		if in.saves.failure == nil {
			word("rdb_last_bgsave_status", "ok")
		} else {
			word("rdb_last_bgsave_status", "err")
			word("last_error", in.saves.failure.Error())
		}
		figure("aof_enabled", 0)
		if in.dir != nil {
			stats := in.dir.DiskStats()
			figure("expiry_listener", map[bool]int64{true: 1}[stats.Listener])
			figure("pending_expiries", stats.Pending)
		}
		return fields
	}}}
}
