package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/bench/internal/harness"
)

const mib = 1 << 20

// strain is a way for clients to make replies wait in a server.
type strain struct {
	name    string
	request string
	clients int
	reads   bool // or else the replies are never read
	limit   int  // on all clients together; 0 leaves the default
}

func strains(cfg config) []strain {
	transaction := "MULTI\r\n" + strings.Repeat("HGETALL hash\r\n", 100) + "EXEC\r\n"
	limit := cfg.keys * 256 * mib / 100_000
	return []strain{
		{name: fmt.Sprintf("A MULTI of 100 HGETALLs of %s fields", harness.Count(cfg.keys)), request: transaction, clients: 1, reads: true},
		{name: "20 clients send 100 GETs of 1 MiB, and never read", request: strings.Repeat("GET large\r\n", 100), clients: 20},
		{name: fmt.Sprintf("6 clients send that MULTI and never read, under a limit of %d MiB", limit/mib), request: transaction, clients: 6, limit: limit},
	}
}

// compareMemory gives each strain a new process of each server.
func compareMemory(ctx context.Context, cfg config, table *harness.Table) error {
	for _, s := range strains(cfg) {
		if !cfg.Rows.MatchString(s.name) {
			continue
		}
		for side := range cfg.Turns(wilt, redisName) {
			peak, err := s.peak(ctx, cfg, side)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			table.Add(s.name, side, peak, harness.Bytes)
		}
	}
	return nil
}

func (s strain) peak(ctx context.Context, cfg config, side string) (float64, error) {
	server, err := start(ctx, side, s.limit)
	if err != nil {
		return 0, err
	}
	defer server.Stop()
	if err := s.fill(ctx, server.Client, cfg.keys); err != nil {
		return 0, err
	}
	for range s.clients {
		conn, err := net.Dial("tcp", server.Addr)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		if _, err := io.WriteString(conn, s.request+"QUIT\r\n"); err != nil {
			return 0, err
		}
		if s.reads {
			if n, err := io.Copy(io.Discard, conn); err != nil || n < 100*int64(cfg.keys) {
				return 0, fmt.Errorf("the reply ended after %d bytes: %w", n, err)
			}
		}
	}
	if err := awaitIdle(ctx, server.Client); err != nil {
		return 0, err
	}
	if peak, known := harness.PeakRSS(server.PID); known {
		return peak, nil
	}
	return 0, errors.New("only Linux tells the peak memory of a process")
}

// fill stores only what the strain reads.
func (s strain) fill(ctx context.Context, client *redis.Client, fields int) error {
	if !strings.Contains(s.request, "hash") {
		return client.Set(ctx, "large", strings.Repeat("x", mib), 0).Err()
	}
	for first := 0; first < fields; first += 1000 {
		var pairs []string
		for field := first; field < min(first+1000, fields); field++ {
			pairs = append(pairs, fmt.Sprint("f", field), "v")
		}
		if err := client.HSet(ctx, "hash", pairs).Err(); err != nil {
			return err
		}
	}
	return nil
}

// awaitIdle returns once the server has stopped reading data.
func awaitIdle(ctx context.Context, client *redis.Client) error {
	for last := ""; ; time.Sleep(200 * time.Millisecond) {
		info := client.InfoMap(ctx, "stats")
		hits := info.Item("Stats", "keyspace_hits")
		if info.Err() != nil || hits == last && hits != "0" {
			return info.Err()
		}
		last = hits
	}
}
