package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const mib = 1 << 20

// strain is a way for clients to make replies wait in a server.
type strain struct {
	name    string
	request string
	clients int
	reads   bool    // or else the replies are never read
	limit   int     // on all clients together; 0 leaves the default
	target  float64 // wilt's peak over Redis's; 0 for none
}

func strains(cfg config) []strain {
	transaction := "MULTI\r\n" + strings.Repeat("HGETALL hash\r\n", 100) + "EXEC\r\n"
	limit := cfg.keys * 256 * mib / 100_000
	return []strain{
		{name: fmt.Sprintf("A MULTI of 100 HGETALLs of %d fields", cfg.keys), request: transaction, clients: 1, reads: true, target: 2},
		{name: "20 clients send 100 GETs of 1 MiB, and never read", request: strings.Repeat("GET large\r\n", 100), clients: 20, target: 2},
		{name: fmt.Sprintf("6 clients send that MULTI and never read, under a limit of %d MiB", limit/mib), request: transaction, clients: 6, limit: limit},
	}
}

// compareMemory gives each strain a new process of each server.
func compareMemory(ctx context.Context, cfg config, out io.Writer) error {
	fmt.Fprintf(out, "Peak resident memory in MiB, with the data; medians of %d rounds.\n\n", cfg.rounds)
	fmt.Fprint(out, "| Replies | wilt | Redis | Ratio | Target |\n|---|--:|--:|--:|---|\n")
	for _, s := range strains(cfg) {
		var peaks [2][]float64
		for range cfg.rounds {
			for i, start := range []starter{startWilt, startRedis} {
				peak, err := s.peak(ctx, cfg, start)
				if err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
				peaks[i] = append(peaks[i], peak)
			}
		}
		wilt, redis := median(peaks[0]), median(peaks[1])
		target := ""
		if s.target > 0 {
			target = fmt.Sprintf("%g, %s", s.target, verdict(wilt/redis <= s.target))
		}
		fmt.Fprintf(out, "| %s | %.0f | %.0f | %.2f | %s |\n", s.name, wilt, redis, wilt/redis, target)
	}
	return nil
}

func (s strain) peak(ctx context.Context, cfg config, start starter) (float64, error) {
	server, err := start(ctx, settings{backlogLimit: s.limit})
	if err != nil {
		return 0, err
	}
	defer server.stop()
	client := redis.NewClient(&redis.Options{Addr: address(server.port), ReadTimeout: time.Minute})
	defer client.Close()
	if err := s.fill(ctx, client, cfg.keys); err != nil {
		return 0, err
	}
	for range s.clients {
		conn, err := net.Dial("tcp", address(server.port))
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
	if err := awaitIdle(ctx, client); err != nil {
		return 0, err
	}
	return peakResident(server.pid)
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

// peakResident asks Linux, and returns MiB.
func peakResident(pid int) (float64, error) {
	status, err := os.Open(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	defer status.Close()
	for lines := bufio.NewScanner(status); lines.Scan(); {
		var kib float64
		if _, err := fmt.Sscanf(lines.Text(), "VmHWM: %f kB", &kib); err == nil {
			return kib / 1024, nil
		}
	}
	return 0, fmt.Errorf("%s has no VmHWM", status.Name())
}
