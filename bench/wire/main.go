// Command wire compares wilt's server with Redis under redis-benchmark, and
// with -memory the memory that their replies take.
//
// It needs redis-server and redis-benchmark on PATH, and -memory needs Linux.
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

	"github.com/wilt/wilt/bench/internal/harness"
)

const wilt, redisName = "wilt", "Redis"

type config struct {
	harness.Options
	requests, clients, keys int
}

func main() { harness.Main(run) }

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	if orders := os.Getenv(serveVariable); orders != "" {
		return serve(ctx, orders)
	}
	var cfg config
	flags := flag.NewFlagSet("wire", flag.ExitOnError)
	flags.IntVar(&cfg.requests, "requests", 100_000, "requests in an unpipelined measurement; a pipelined one has five times as many")
	flags.IntVar(&cfg.clients, "clients", 50, "connections")
	flags.IntVar(&cfg.keys, "keys", 100_000, "hashes, of ten fields each; with -memory, fields of the one hash")
	memory := flags.Bool("memory", false, "measure the memory of replies, in place of speed")
	if cfg.Options, err = harness.Parse(flags, args, wilt, redisName); err != nil {
		return err
	}
	if min(cfg.requests, cfg.clients, cfg.keys) < 1 {
		return errors.New("-requests, -clients and -keys must be positive")
	}

	table, compare := harness.Table{Heading: "Requests"}, compareSpeed
	if *memory {
		table.Heading, compare = "Peak RSS, with the data", compareMemory
	}
	if err := compare(ctx, cfg, &table); err != nil {
		return err
	}
	table.Compare(wilt)
	return cfg.Print(out, &table)
}

func compareSpeed(ctx context.Context, cfg config, table *harness.Table) error {
	servers := map[string]*harness.Server{}
	for side := range cfg.Turns(wilt, redisName) {
		if servers[side] != nil {
			break
		}
		server, err := start(ctx, side, 0)
		if err != nil {
			return err
		}
		defer server.Stop()
		if err := fill(ctx, server, cfg.keys); err != nil {
			return fmt.Errorf("filling %s: %w", side, err)
		}
		servers[side] = server
	}
	for _, pipeline := range []struct {
		name            string
		depth, requests int
	}{{"", 1, cfg.requests}, {", 16 to a pipeline", 16, 5 * cfg.requests}} {
		for _, command := range commands {
			row := command[0] + pipeline.name
			if !cfg.Rows.MatchString(row) {
				continue
			}
			for side := range cfg.Turns(wilt, redisName) {
				rate, err := measure(ctx, cfg, servers[side].Port, pipeline.depth, pipeline.requests, command)
				if err != nil {
					return err
				}
				table.Add(row, side, rate, harness.PerSecond)
			}
		}
	}
	return nil
}
