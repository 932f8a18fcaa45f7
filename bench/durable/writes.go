package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/wilt/wilt/bench/internal/harness"
)

func keyNames(count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = fmt.Sprintf("key:%08d", i)
	}
	return keys
}

// writes measures how many writes a second the goroutines make, on random keys.
func (cfg config) writes(always bool, goroutines int) func(context.Context, string, string) ([]float64, error) {
	return func(ctx context.Context, peer, dir string) ([]float64, error) {
		w, err := openWriter(ctx, peer, dir, always)
		if err != nil {
			return nil, err
		}
		keys := keyNames(cfg.keys)
		write := func() error { return w.set(keys[rand.IntN(len(keys))]) }
		runtime.GC()
		rate, err := harness.Rate(either(always, cfg.duration/2, cfg.duration), slices.Repeat([]func() error{write}, goroutines)...)
		return []float64{rate}, errors.Join(err, w.close())
	}
}

// logBytes makes too few writes for any peer to compact, and weighs what is left. Zeros at
// the end of a file are room that was allocated ahead.
func logBytes(ctx context.Context, peer, dir string) ([]float64, error) {
	w, err := openWriter(ctx, peer, dir, false)
	if err != nil {
		return nil, err
	}
	keys := keyNames(1000)
	for _, key := range keys {
		err = errors.Join(err, w.set(key))
	}
	total := 0
	err = errors.Join(err, w.close(), filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || peer == pebbleName && !strings.HasSuffix(path, ".log") {
			return err
		}
		content, err := os.ReadFile(path)
		total += len(bytes.TrimRight(content, "\x00"))
		return err
	}))
	return []float64{float64(total) / float64(len(keys))}, err
}
