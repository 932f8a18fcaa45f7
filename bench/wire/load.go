package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os/exec"
	"strconv"

	"github.com/wilt/wilt/bench/internal/harness"
)

const (
	fieldsPerHash = 10
	ttl           = "3600" // seconds; nothing expires during a run
	value         = "0123456789abcdef"
	// redis-benchmark puts twelve random digits in place of __rand_int__.
	randomKey = "key:__rand_int__"
	keyFormat = "key:%012d"
)

// Each command finds its field, in a random hash.
var commands = [][]string{
	{"HSETEX", randomKey, "EX", ttl, "FIELDS", "1", "field:05", value},
	{"HGET", randomKey, "field:05"},
	{"HEXPIRE", randomKey, ttl, "FIELDS", "1", "field:05"},
}

func fill(ctx context.Context, server *harness.Server, keys int) error {
	pipe := server.Pipeline()
	for key := range keys {
		args := []any{"HSETEX", fmt.Sprintf(keyFormat, key), "EX", ttl, "FIELDS", fieldsPerHash}
		for field := range fieldsPerHash {
			args = append(args, fmt.Sprintf("field:%02d", field), value)
		}
		pipe.Do(ctx, args...)
		if pipe.Len() == 1000 || key == keys-1 {
			if _, err := pipe.Exec(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure returns requests per second. An error reply fails redis-benchmark.
func measure(ctx context.Context, cfg config, port string, pipeline, requests int, command []string) (float64, error) {
	args := []string{
		"--csv", "-h", harness.Loopback, "-p", port, "-c", strconv.Itoa(cfg.clients),
		"-n", strconv.Itoa(requests), "-P", strconv.Itoa(pipeline), "-r", strconv.Itoa(cfg.keys),
	}
	output, err := exec.CommandContext(ctx, "redis-benchmark", append(args, command...)...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("redis-benchmark: %w: %s", err, output)
	}
	rows, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	if err != nil || len(rows) != 2 || len(rows[0]) < 2 || rows[0][1] != "rps" {
		return 0, fmt.Errorf("redis-benchmark printed %q", output)
	}
	return strconv.ParseFloat(rows[1][1], 64)
}
