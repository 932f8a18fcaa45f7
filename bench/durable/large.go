package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/durable"
)

const fieldsPerHash = 10

// hashes is wilt or Redis, syncing every second.
type hashes struct {
	// put writes a range of the numbered fields, each with a TTL and in a call of its own.
	put     func(from, to int) error
	compact func() error
	keys    func() (int, error)
	close   func() error
}

func fieldAt(i int) (key, field string) {
	return fmt.Sprintf("key:%08d", i/fieldsPerHash), "field:" + strconv.Itoa(i%fieldsPerHash)
}

func openHashes(ctx context.Context, peer, dir string) (hashes, error) {
	if peer == wilt {
		s, err := durable.Open(dir, durable.Options{})
		if err != nil {
			return hashes{}, err
		}
		return hashes{func(from, to int) (err error) {
			for i := from; i < to && err == nil; i++ {
				key, field := fieldAt(i)
				_, err = s.HSet(key, field, value, expiry.After(ttl))
			}
			return err
		}, s.Compact, s.DBSize, s.Close}, nil
	}

	r, err := startRedis(ctx, dir, "--auto-aof-rewrite-percentage", "0")
	if err != nil {
		return hashes{}, err
	}
	return hashes{func(from, to int) (err error) {
		for from < to && err == nil {
			_, err = r.Pipelined(ctx, func(p redis.Pipeliner) error {
				for ; from < to && p.Len() < 1000; from++ {
					key, field := fieldAt(from)
					p.Do(ctx, "HSETEX", key, "PX", ttl.Milliseconds(), "FIELDS", 1, field, value)
				}
				return nil
			})
		}
		return err
	}, func() error { return r.rewrite(ctx) }, func() (int, error) {
		n, err := r.DBSize(ctx).Result()
		return int(n), err
	}, r.stop}, nil
}

// reopenAndCompact times the opening of a large directory, and then the slowest write
// through its compaction.
func (cfg config) reopenAndCompact(ctx context.Context, peer, dir string) ([]float64, error) {
	h, err := openHashes(ctx, peer, dir)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(h.put(0, cfg.fields/2), h.compact(), h.put(cfg.fields/2, cfg.fields), h.close()); err != nil {
		return nil, err
	}
	runtime.GC()
	reopening := harness.Timed(func() { h, err = openHashes(ctx, peer, dir) })
	if err != nil {
		return nil, err
	}
	keys, err := h.keys()
	if want := (cfg.fields + fieldsPerHash - 1) / fieldsPerHash; err == nil && keys != want {
		err = fmt.Errorf("%d of %d keys came back", keys, want)
	}
	slowest, writeErr := cfg.slowestWrite(h)
	return []float64{reopening, slowest}, errors.Join(err, writeErr, h.close())
}

// slowestWrite has one goroutine write as fast as it can through one compaction.
func (cfg config) slowestWrite(h hashes) (slowest float64, err error) {
	runtime.GC()
	compacted := make(chan error, 1)
	time.AfterFunc(10*time.Millisecond, func() { compacted <- h.compact() })
	for err == nil && len(compacted) == 0 {
		i := rand.IntN(cfg.fields)
		slowest = max(slowest, harness.Timed(func() { err = h.put(i, i+1) }))
	}
	return slowest, errors.Join(err, <-compacted)
}
