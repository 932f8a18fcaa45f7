package main

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// measureOrder times work that goes through the keys, or the fields of one hash,
// in the store's own order. Each row is a multiple of the same work in an order
// that means nothing to the store.
func measureOrder(t *trial) error {
	clock := new(peer.Clock)
	p, err := t.loadWilt(store.Options{Clock: clock, ManualSweep: true})
	if err != nil {
		return err
	}
	defer p.Close()
	o := &orderTrial{trial: t, wilt: p}
	o.key, _ = t.Workload.Names(0)

	ascending := o.scan()
	descending, random := slices.Clone(ascending), slices.Clone(ascending)
	slices.Reverse(descending)
	rand.Shuffle(len(random), func(i, j int) { random[i], random[j] = random[j], random[i] })
	random = packed(random)

	// Each deletion starts from a store that was filled at random.
	deleting, filling := o.delete(random), o.fill(random, o.spread)
	for name, order := range map[string][]string{"scan order": ascending, "reverse scan order": descending} {
		order = packed(order)
		o.compare("delete in "+name, o.delete(order), deleting)
		o.compare("fill in "+name, o.fill(order, o.spread), filling)
		o.note(p.Store.FlushAll())
		o.fill(random, o.spread)
	}
	o.compareRestores()

	// A survivor keeps a hash from being dropped in one step.
	sweep := func(ttl func() time.Duration) time.Duration {
		o.note(p.Store.FlushAll())
		o.fill(random, ttl)
		o.note(p.Set(o.key, "survivor", "", 100*workload.MaxTTL))
		clock.Add(2 * workload.MaxTTL)
		return o.time(p, p.Reclaim, 1)
	}
	o.compare("sweep of one deadline", sweep(func() time.Duration { return time.Hour }), sweep(o.spread))
	return o.err
}

// orderTrial keeps the first error of its steps.
type orderTrial struct {
	*trial
	wilt *peer.Wilt
	key  string // of the hash, unless the workload is flat
	err  error
}

func (o *orderTrial) note(err error) {
	if o.err == nil {
		o.err = err
	}
}

func (o *orderTrial) spread() time.Duration { return o.Workload.TTL(rand.Uint64()) }

func (o *orderTrial) compare(row string, ordered, random time.Duration) {
	o.record(row+", of random", float64(ordered)/float64(random), "x")
}

// time times work that must leave that many entries in p.
func (o *orderTrial) time(p *peer.Wilt, work func(), entries int) time.Duration {
	runtime.GC()
	took := timed(work)
	o.note(holds(p, entries))
	return took
}

func (o *orderTrial) scan() (names []string) {
	if o.Workload.Flat() {
		names, o.err = o.wilt.Store.Keys("*")
	} else {
		names, o.err = o.wilt.Store.HKeys(o.key)
	}
	return names
}

// packed copies names side by side, so that no order pays more to read them.
func packed(names []string) []string { return strings.Split(strings.Join(names, " "), " ") }

func (o *orderTrial) fill(names []string, ttl func() time.Duration) time.Duration {
	value := o.Workload.Value(time.Hour, 0)
	return o.time(o.wilt, func() {
		for _, name := range names {
			if o.Workload.Flat() {
				o.note(o.wilt.Set(name, "", value, ttl()))
			} else {
				o.note(o.wilt.Set(o.key, name, value, ttl()))
			}
		}
	}, len(names))
}

func (o *orderTrial) delete(names []string) time.Duration {
	return o.time(o.wilt, func() {
		for _, name := range names {
			var err error
			if o.Workload.Flat() {
				_, err = o.wilt.Store.Del(name)
			} else {
				_, err = o.wilt.Store.HDel(o.key, name)
			}
			o.note(err)
		}
	}, 0)
}

// compareRestores relies on another store having another order.
func (o *orderTrial) compareRestores() {
	var file bytes.Buffer
	other, err := peer.NewWilt(o.Workload.Flat(), store.Options{Clock: new(peer.Clock), ManualSweep: true})
	if o.note(errors.Join(err, o.wilt.Store.Save(&file))); err != nil {
		return
	}
	restore := func(p *peer.Wilt) time.Duration {
		return o.time(p, func() { o.note(p.Store.Restore(bytes.NewReader(file.Bytes()))) }, o.Workload.Entries)
	}
	own := restore(o.wilt)
	o.note(o.wilt.Store.FlushAll())
	o.compare("Restore into the store that saved", own, restore(other))
	other.Close()
}
