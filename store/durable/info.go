package durable

import (
	"cmp"
	"strconv"
	"time"

	"github.com/wilt/wilt/store"
)

// Package command finds these methods on a store's log, and so answers SAVE, LASTSAVE
// and INFO without importing this package.

// Save is [Store.Compact].
func (j *journal) Save() error {
	if err := j.core.Reentry(); err != nil {
		return err
	}
	return j.compact()
}

// LastSave is when the last compaction ended or, as in Redis, when the store was opened.
func (j *journal) LastSave() time.Time { return cmp.Or(j.diskStats().LastCompaction, j.opened) }

// Info is [DiskStats] as INFO's Persistence section, in Redis's words where it has any.
func (j *journal) Info() (fields []store.Pair) {
	word := func(name, value string) { fields = append(fields, store.Pair{Name: name, Value: value}) }
	figure := func(name string, n int64) { word(name, strconv.FormatInt(n, 10)) }
	status := func(name string, err error) { word(name, map[bool]string{true: "ok", false: "err"}[err == nil]) }
	flag := func(name string, set bool) { word(name, map[bool]string{true: "1", false: "0"}[set]) }

	stats := j.diskStats()
	figure("rdb_last_save_time", j.LastSave().Unix())
	figure("rdb_saves", stats.Compactions)
	status("rdb_last_bgsave_status", stats.CompactionFailure)
	flag("aof_enabled", true)
	flag("aof_rewrite_in_progress", stats.Compacting)
	status("aof_last_bgrewrite_status", stats.CompactionFailure)
	status("aof_last_write_status", stats.Failure)
	figure("aof_base_size", stats.SnapshotBytes)
	figure("aof_current_size", stats.SnapshotBytes+stats.LogBytes)
	figure("unsynced_bytes", stats.UnsyncedBytes)
	figure("dropped_tail_bytes", stats.DroppedBytes)
	figure("recoveries", stats.Recoveries)
	flag("expiry_listener", stats.Listener)
	figure("pending_expiries", stats.Pending)
	if err := cmp.Or(stats.Failure, stats.CompactionFailure); err != nil {
		word("last_error", err.Error())
	}
	return fields
}
