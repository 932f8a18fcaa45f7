// Command wire compares wilt's server with Redis under redis-benchmark, and
// with -memory the memory that their replies take.
//
// It starts both on free loopback ports, fills them alike, and measures them in
// turn, so that a busy moment of the machine hits both. It needs redis-server
// and redis-benchmark on PATH, and -memory needs Linux.
//
//	go -C bench run ./wire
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
	rounds, requests, clients, keys int
	profile                         string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "wire:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if orders := os.Getenv(serveVariable); orders != "" {
		return serve(ctx, orders)
	}

	var cfg config
	flag.IntVar(&cfg.rounds, "rounds", 5, "measurements of each server in each row")
	flag.IntVar(&cfg.requests, "requests", 200_000, "requests in an unpipelined measurement; a pipelined one has five times as many")
	flag.IntVar(&cfg.clients, "clients", 50, "connections")
	flag.IntVar(&cfg.keys, "keys", 100_000, "hashes, of ten fields each; with -memory, fields of the one hash")
	timeout := flag.Duration("timeout", 15*time.Minute, "give up after this long")
	flag.StringVar(&cfg.profile, "cpuprofile", "", "write a CPU profile of wilt to this `file`")
	memory := flag.Bool("memory", false, "measure the memory of replies, in place of speed")
	flag.Parse()
	if flag.NArg() > 0 || min(cfg.rounds, cfg.requests, cfg.clients, cfg.keys) < 1 {
		return errors.New("it takes only flags, and their counts must be positive")
	}

	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	if *memory {
		return compareMemory(ctx, cfg, os.Stdout)
	}
	return compare(ctx, cfg, os.Stdout)
}

var pipelines = []struct {
	depth, requestFactor int
	target               float64 // wilt's rate over Redis's
}{{1, 1, 0.85}, {16, 5, 1.3}}

func compare(ctx context.Context, cfg config, out io.Writer) error {
	var ports [2]int // wilt's, then Redis's
	for i, start := range []starter{startWilt, startRedis} {
		server, err := start(ctx, settings{profile: cfg.profile})
		if err != nil {
			return err
		}
		defer server.stop()
		if err := fill(ctx, server.port, cfg.keys); err != nil {
			return err
		}
		ports[i] = server.port
	}

	fmt.Fprintf(out, "%d clients, %d hashes of %d fields; medians of %d rounds, and the range of the rounds' ratios.\n\n",
		cfg.clients, cfg.keys, fieldsPerHash, cfg.rounds)
	fmt.Fprint(out, "| Command | Pipeline | wilt, req/s | Redis, req/s | Ratio | Range | Target |\n|---|--:|--:|--:|--:|--:|---|\n")
	for _, pipeline := range pipelines {
		for _, command := range commands {
			var rates [2][]float64
			var ratios []float64
			for round := range cfg.rounds {
				for _, i := range []int{round % 2, 1 - round%2} { // each goes first in turn
					rate, err := measure(ctx, cfg, ports[i], pipeline.depth, cfg.requests*pipeline.requestFactor, command)
					if err != nil {
						return err
					}
					rates[i] = append(rates[i], rate)
				}
				ratios = append(ratios, rates[0][round]/rates[1][round])
			}
			wilt, redis := median(rates[0]), median(rates[1])
			fmt.Fprintf(out, "| %s | %d | %.0f | %.0f | %.2f | %.2f to %.2f | %g, %s |\n", command[0], pipeline.depth,
				wilt, redis, wilt/redis, slices.Min(ratios), slices.Max(ratios), pipeline.target, verdict(wilt/redis >= pipeline.target))
		}
	}
	return nil
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
