package main

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/store"
)

// measureSnapshot takes the pause of a Save to be the slowest call of a writer
// that runs all through it.
func measureSnapshot(t *trial) error {
	p, err := t.loadWilt(store.Options{})
	if err != nil {
		return err
	}
	defer p.Close()
	writer := newCaller(p, t.Workload, t.Workload.Uniform(), 0)
	var saveErr error
	writes, err := timeCalls(writer.set, func() { saveErr = p.Store.Save(io.Discard) })
	if err := errors.Join(err, saveErr); err != nil {
		return err
	}
	t.recordTime("pause: slowest write during Save", slices.Max(writes))

	var file bytes.Buffer
	file.Grow(int(p.Store.Stats().Bytes))
	t.recordTime("Save", timed(func() { saveErr = p.Store.Save(&file) }))
	t.recordPerEntry("snapshot per entry", float64(file.Len()))

	restored, err := peer.NewWilt(t.Workload.Flat(), store.Options{})
	if err != nil {
		return err
	}
	defer restored.Close()
	t.recordTime("Restore", timed(func() { err = restored.Store.Restore(&file) }))
	return errors.Join(saveErr, err, holds(restored, t.Workload.Entries))
}
