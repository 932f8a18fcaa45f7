package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

func (cfg config) rows() []row {
	all, two := []string{wilt, pebbleName, buntName, redisName}, []string{wilt, redisName}
	const rate = "thousands a second"
	return []row{
		{"always", "SyncAlways, 1 goroutine", rate, all, cfg.writes(true, 1), false, map[string]float64{pebbleName: 1}},
		{"always", "SyncAlways, 64 goroutines", rate, all, cfg.writes(true, 64), false, map[string]float64{pebbleName: 1.2}},
		{"everysec", "SyncEverySecond, 1 goroutine", rate, all, cfg.writes(false, 1), false, map[string]float64{pebbleName: 1.2, buntName: 2}},
		{"everysec", "SyncEverySecond, 64 goroutines", rate, all, cfg.writes(false, 64), false, map[string]float64{pebbleName: 1.2, buntName: 2}},
		{"reads", "Reads, 2 goroutines", rate, []string{wilt, noLog}, cfg.reads, false, map[string]float64{noLog: 0.97}},
		{"bytes", "Log for one write (at most 50)", "bytes", all, logBytes, true, nil},
		{"reopen", fmt.Sprintf("Reopening %d fields, half in the log", cfg.fields), "ms", two, cfg.reopen, true, map[string]float64{redisName: 2}},
		{"compaction", fmt.Sprintf("Slowest write while %d fields are compacted", cfg.fields), "ms", two, cfg.slowestWrite, true, nil},
	}
}

func keyNames(count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = fmt.Sprintf("key:%08d", i)
	}
	return keys
}

// rate returns how many thousand calls a second the goroutines make, on random keys.
func (cfg config) rate(goroutines int, keys []string, call func(key string) error) (float64, error) {
	runtime.GC()
	var stop atomic.Bool
	var total atomic.Int64
	var group errgroup.Group
	start := time.Now()
	time.AfterFunc(cfg.duration, func() { stop.Store(true) })
	for range goroutines {
		group.Go(func() (err error) {
			calls := int64(0)
			for ; calls == 0 || err == nil && !stop.Load(); calls++ {
				err = call(keys[rand.IntN(len(keys))])
			}
			total.Add(calls)
			return err
		})
	}
	err := group.Wait()
	return float64(total.Load()) / 1000 / time.Since(start).Seconds(), err
}

func (cfg config) writes(always bool, goroutines int) func(context.Context, string, string) (float64, error) {
	return func(ctx context.Context, peer, dir string) (float64, error) {
		w, err := openWriter(ctx, peer, dir, always)
		if err != nil {
			return 0, err
		}
		rate, err := cfg.rate(goroutines, keyNames(cfg.keys), w.set)
		return rate, errors.Join(err, w.close())
	}
}

func (cfg config) reads(_ context.Context, peer, dir string) (float64, error) {
	logged, err := durable.Open(dir, durable.Options{})
	if err != nil {
		return 0, err
	}
	defer logged.Close()
	s := logged.Store
	if peer == noLog {
		if s, err = store.New(store.Options{}); err != nil {
			return 0, err
		}
		defer s.Close()
	}
	keys := keyNames(cfg.keys)
	for _, key := range keys {
		if err := s.Set(key, value, expiry.After(ttl)); err != nil {
			return 0, err
		}
	}
	return cfg.rate(2, keys, func(key string) error {
		_, err := s.Get(key)
		return err
	})
}

// logBytes makes too few writes for any peer to compact, and weighs what is left.
func logBytes(ctx context.Context, peer, dir string) (float64, error) {
	w, err := openWriter(ctx, peer, dir, false)
	if err != nil {
		return 0, err
	}
	keys := keyNames(1000)
	for _, key := range keys {
		err = errors.Join(err, w.set(key))
	}
	var total int64
	err = errors.Join(err, w.close(), filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && (peer != pebbleName || strings.HasSuffix(path, ".log")) {
			total += info.Size()
		}
		return err
	}))
	return float64(total) / float64(len(keys)), err
}
