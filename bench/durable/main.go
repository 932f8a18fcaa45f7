// Command durable compares package durable with pebble, buntdb and Redis with its
// append-only file. It needs redis-server on PATH.
//
// Every write has a 12-byte key, a 16-byte value and, where the peer has them, a
// TTL. The peers take turns within each round, so that a busy moment of the machine
// or its disk hits them all.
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
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type config struct {
	dir          string
	only         string
	rounds       int
	duration     time.Duration
	keys, fields int
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "durable:", err)
		os.Exit(1)
	}
}

func run() error {
	var cfg config
	flag.StringVar(&cfg.dir, "dir", os.TempDir(), "a directory on the disk to measure, which must not be a tmpfs")
	flag.StringVar(&cfg.only, "only", "", "measure only this: always, everysec, reads, bytes, reopen or compaction")
	flag.IntVar(&cfg.rounds, "rounds", 5, "measurements of each peer in each row")
	flag.DurationVar(&cfg.duration, "duration", 2*time.Second, "of one measurement of a rate")
	flag.IntVar(&cfg.keys, "keys", 100_000, "keys that the rates are measured on")
	flag.IntVar(&cfg.fields, "fields", 1_000_000, "fields, in hashes of ten, for reopening and compaction")
	flag.Parse()
	if flag.NArg() > 0 || min(cfg.rounds, cfg.keys, cfg.fields/fieldsPerHash, int(cfg.duration)) < 1 {
		return errors.New("it takes only flags, and their counts must be positive")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return compare(ctx, cfg, os.Stdout)
}

// row is one line of the table. Its first peer is wilt.
type row struct {
	group, title, unit string
	peers              []string
	// measure is given an empty directory.
	measure func(ctx context.Context, peer, dir string) (float64, error)
	// lowerIsBetter turns the ratios over, so that more than 1 always favours wilt.
	lowerIsBetter bool
	targets       map[string]float64 // by peer
}

func compare(ctx context.Context, cfg config, out io.Writer) error {
	rows := slices.DeleteFunc(cfg.rows(), func(r row) bool { return cfg.only != "" && r.group != cfg.only })
	if len(rows) == 0 {
		return fmt.Errorf("there is no measure %q", cfg.only)
	}
	fmt.Fprintf(out, "Medians of %d rounds. A ratio over 1 favours wilt; its range is that of the rounds.\n\n", cfg.rounds)
	fmt.Fprint(out, "| Measure | Peer | wilt | The peer | Ratio | Range | Target |\n|---|---|--:|--:|--:|--:|---|\n")
	for _, r := range rows {
		figures := make([][]float64, len(r.peers))
		for round := range cfg.rounds {
			for turn := range r.peers { // each goes first in turn
				i := (round + turn) % len(r.peers)
				figure, err := inScratch(ctx, cfg.dir, r, r.peers[i])
				if err != nil {
					return fmt.Errorf("%s, %s: %w", r.title, r.peers[i], err)
				}
				figures[i] = append(figures[i], figure)
			}
		}
		r.print(out, figures)
	}
	return nil
}

func inScratch(ctx context.Context, parent string, r row, peer string) (float64, error) {
	dir, err := os.MkdirTemp(parent, "wilt-bench")
	if err != nil {
		return 0, err
	}
	figure, err := r.measure(ctx, peer, dir)
	return figure, errors.Join(err, ctx.Err(), os.RemoveAll(dir))
}

func (r row) print(out io.Writer, figures [][]float64) {
	for i := 1; i < len(r.peers); i++ {
		var ratios []float64
		for round, wilt := range figures[0] {
			if ratios = append(ratios, wilt/figures[i][round]); r.lowerIsBetter {
				ratios[round] = 1 / ratios[round]
			}
		}
		verdict := ""
		if target, set := r.targets[r.peers[i]]; set && median(ratios) >= target {
			verdict = fmt.Sprintf("%g, met", target)
		} else if set {
			verdict = fmt.Sprintf("%g, missed", target)
		}
		fmt.Fprintf(out, "| %s, %s | %s | %.1f | %.1f | %.2f | %.2f to %.2f | %s |\n", r.title, r.unit, r.peers[i],
			median(figures[0]), median(figures[i]), median(ratios), slices.Min(ratios), slices.Max(ratios), verdict)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
