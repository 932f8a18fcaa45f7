package main

import (
	"errors"
	"math/rand/v2"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

var errMiss = errors.New("a call missed a live entry, or read another's value")

// caller is one goroutine's source of calls.
type caller struct {
	peer   peer.Peer
	work   workload.Workload
	tape   workload.Tape
	random rand.PCG
	_      [64]byte // keeps two callers off one cache line
}

func newCaller(p peer.Peer, w workload.Workload, tape workload.Tape, position int) *caller {
	tape.Seek(position)
	return &caller{peer: p, work: w, tape: tape, random: *rand.NewPCG(rand.Uint64(), 0)}
}

func (c *caller) get() error { return c.read(c.tape.Next()) }

func (c *caller) read(key, field string) error {
	if stamp, hit := c.peer.Get(key, field); !hit || !workload.Fits(stamp, key, field) {
		return errMiss
	}
	return nil
}

// set cannot see a miss, which shows afterwards as an entry too many.
func (c *caller) set() error { return c.write(c.tape.Next()) }

func (c *caller) write(key, field string) error {
	random := c.random.Uint64()
	ttl := workload.TTL(random)
	return c.peer.Set(key, field, c.work.Value(ttl, workload.Stamp(key, field, random)), ttl)
}

// replace writes a value that has just been read, which wilt cannot overwrite in place.
func (c *caller) replace() error {
	key, field := c.tape.Next()
	if err := c.read(key, field); err != nil {
		return err
	}
	return c.write(key, field)
}

func (c *caller) expire() error {
	if key, field := c.tape.Next(); !c.peer.Expire(key, field, workload.TTL(c.random.Uint64())) {
		return errMiss
	}
	return nil
}

func (c *caller) mix() error {
	if c.random.Uint64()%10 == 0 {
		return c.set()
	}
	return c.get()
}

// fetch uses the peer as a cache: it reads, and writes on a miss.
func (c *caller) fetch() (hit bool, err error) {
	key, field := c.tape.Next()
	if _, hit := c.peer.Get(key, field); hit {
		return true, nil
	}
	return false, c.write(key, field)
}
