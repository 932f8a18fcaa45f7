// Command durable compares package durable with pebble, buntdb and Redis with its
// append-only file. It needs redis-server on PATH.
//
// Every write has a 12-byte key, a 16-byte value and a TTL.
//
//	go -C bench run ./durable
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/wilt/wilt/bench/internal/harness"
)

type config struct {
	duration     time.Duration
	keys, fields int
}

// experiment gives a figure for each of its rows. It is given an empty directory.
type experiment struct {
	rows    []string
	unit    harness.Unit
	peers   []string
	measure func(ctx context.Context, peer, dir string) ([]float64, error)
}

var peers = []string{wilt, pebbleName, buntName, redisName}

func (cfg config) experiments() []experiment {
	fields := harness.Count(cfg.fields) + " fields"
	return []experiment{
		{[]string{"Writes synced each second ×1"}, harness.PerSecond, peers, cfg.writes(false, 1)},
		{[]string{"Writes synced each second ×64"}, harness.PerSecond, peers, cfg.writes(false, 64)},
		{[]string{"Writes synced each time ×1"}, harness.PerSecond, peers, cfg.writes(true, 1)},
		{[]string{"Writes synced each time ×64"}, harness.PerSecond, peers, cfg.writes(true, 64)},
		{[]string{"Log for one write"}, harness.Bytes, peers, logBytes},
		{
			[]string{"Reopening " + fields + ", half in the log", "The slowest write while they are compacted"},
			harness.Nanoseconds, []string{wilt, redisName}, cfg.reopenAndCompact,
		},
	}
}

func main() { harness.Main(run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	var cfg config
	flags := flag.NewFlagSet("durable", flag.ExitOnError)
	parent := flags.String("dir", os.TempDir(), "a directory on the disk to measure, which must not be a tmpfs")
	flags.DurationVar(&cfg.duration, "time", time.Second, "how long one measurement of a rate runs; half that if each write is synced")
	flags.IntVar(&cfg.keys, "keys", 100_000, "keys that the rates are measured on")
	flags.IntVar(&cfg.fields, "fields", 1_000_000, "fields, in hashes of ten, for reopening and compaction")
	options, err := harness.Parse(flags, args, peers...)
	if err != nil {
		return err
	}
	if min(cfg.keys, cfg.fields/fieldsPerHash) < 1 || cfg.duration <= 0 {
		return errors.New("-time and -keys must be positive, and -fields 10 or more")
	}

	table := harness.Table{Heading: "Case"}
	for _, e := range cfg.experiments() {
		if !slices.ContainsFunc(e.rows, options.Rows.MatchString) {
			continue
		}
		for peer := range options.Turns(e.peers...) {
			dir, err := os.MkdirTemp(*parent, "wilt-bench")
			if err != nil {
				return err
			}
			figures, err := e.measure(ctx, peer, dir)
			if err := errors.Join(err, ctx.Err(), os.RemoveAll(dir)); err != nil {
				return fmt.Errorf("%s, %s: %w", e.rows[0], peer, err)
			}
			for i, row := range e.rows {
				table.Add(row, peer, figures[i], e.unit)
			}
		}
	}
	table.Compare(wilt)
	return options.Print(out, &table)
}
