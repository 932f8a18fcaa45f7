package remote

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// maxRounds is how often a call on all keys may go through a cluster's masters.
const maxRounds = 3

var (
	errNoMasters  = errors.New("cluster has no master with slots")
	errSlotsMoved = errors.New("remote store: the cluster keeps moving its slots, so keys may have been missed")
	errUnsettled  = errors.New("the cluster is moving slots to or from a master that the client does not know yet")
)

// masters returns a store for each server that holds a share of the keys.
func (s *Store) masters() ([]*Store, error) {
	cluster, ok := s.client.(clusterClient)
	if !ok {
		return []*Store{s}, nil
	}
	var (
		mu      sync.Mutex
		masters []*Store
	)
	err := cluster.ForEachMaster(s.ctx, func(_ context.Context, master *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		masters = append(masters, s.bind(s.ctx, master))
		return nil
	})
	if err == nil && len(masters) == 0 {
		err = errNoMasters
	}
	return masters, s.translate(err)
}

// eachMaster calls fn for one master after another, up to the first error. Each key
// that exists throughout is on a master during one of the calls: if slots have
// changed hands meanwhile, it begins again.
func (s *Store) eachMaster(fn func(master *Store) error) error {
	if _, cluster := s.client.(clusterClient); !cluster {
		return fn(s)
	}
	before, err := s.settledLayout()
	for range maxRounds {
		if err != nil {
			return err
		}
		// A key of an open slot may leave a master before its turn, for one that has had its own.
		for _, master := range slices.Concat(before.masters, before.importers) {
			if err := fn(master); err != nil {
				return err
			}
		}
		var after layout
		if after, err = s.settledLayout(); err != nil || slices.Equal(before.shares, after.shares) {
			return err
		}
		before = after
	}
	return errSlotsMoved
}

// layout is what the masters of a cluster say of themselves.
type layout struct {
	masters   []*Store
	importers []*Store // those that are taking in a slot key by key
	// shares has each master's name, slots and epoch. The epoch tells of a slot that
	// has left and come back.
	shares []string
}

func (s *Store) settledLayout() (l layout, err error) {
	err = s.insist(func() error {
		l, err = s.layout()
		return err
	})
	return l, err
}

// layout reads CLUSTER NODES, since no other command shows the slots that are open.
func (s *Store) layout() (l layout, err error) {
	if l.masters, err = s.masters(); err != nil {
		return l, err
	}
	var asked, holders []string
	for _, master := range l.masters {
		nodes, err := master.withoutRetries().text(reads, "cluster", "nodes")
		if err != nil && !redis.HasErrorPrefix(err, "This instance has cluster support disabled") { // a client may shard by itself
			return l, err
		}
		for line := range strings.Lines(nodes) {
			const flagsColumn, epochColumn, slotsColumn = 2, 6, 8
			columns := strings.Fields(line)
			if len(columns) <= slotsColumn {
				continue
			}
			name, slots := columns[0], strings.Join(columns[slotsColumn:], " ")
			if holders = append(holders, name); !strings.Contains(columns[flagsColumn], "myself") {
				continue
			}
			asked, l.shares = append(asked, name), append(l.shares, name+" "+columns[epochColumn]+" "+slots)
			if strings.Contains(slots, "-<-") {
				l.importers = append(l.importers, master)
			}
			for _, slot := range columns[slotsColumn:] {
				if _, target, migrating := strings.Cut(strings.TrimSuffix(slot, "]"), "->-"); migrating {
					holders = append(holders, target)
				}
			}
		}
	}
	slices.Sort(l.shares)
	for _, name := range distinct(holders) {
		if !slices.Contains(asked, name) {
			return l, errUnsettled
		}
	}
	return l, nil
}
