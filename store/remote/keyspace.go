package remote

import (
	"errors"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store"
)

// pageSize is the COUNT of SCAN and HSCAN.
const pageSize = 512

// Keys is [store.Store.Keys]: KEYS on every master.
func (s *Store) Keys(pattern string) ([]string, error) {
	keys := []string{}
	err := s.eachMaster(func(master *Store) error {
		share, err := master.list("keys", pattern)
		keys = append(keys, share...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// Scan is [store.Store.Scan]: SCAN on every master. A key may come more than
// once, and may be missed if the cluster moves its slot or fails over meanwhile.
func (s *Store) Scan(pattern string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		masters, err := s.masters()
		if err != nil {
			yield("", err)
			return
		}
		for _, master := range masters {
			for page, err := range master.pages(pattern, "scan") {
				if err != nil {
					yield("", err)
					return
				}
				for _, key := range page {
					if !yield(key, nil) {
						return
					}
				}
			}
		}
	}
}

// pages follows the cursor of SCAN or HSCAN to its end or to an error.
func (s *Store) pages(pattern string, command ...any) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for cursor := uint64(0); ; {
			args := slices.Concat(command, []any{cursor, "match", pattern, "count", pageSize})
			cmd := redis.NewScanCmd(s.ctx, nil, args...)
			if err := s.send(reads, cmd); err != nil {
				yield(nil, err)
				return
			}
			var page []string
			if page, cursor = cmd.Val(); !yield(page, nil) || cursor == 0 {
				return
			}
		}
	}
}

// RandomKey is [store.Store.RandomKey]: RANDOMKEY on a random master that has
// keys.
func (s *Store) RandomKey() (string, error) {
	masters, err := s.masters()
	if err != nil {
		return "", err
	}
	for _, i := range rand.Perm(len(masters)) {
		if key, err := masters[i].text(reads, "randomkey"); !errors.Is(err, store.ErrNotFound) {
			return key, err
		}
	}
	return "", store.ErrNotFound
}

// DBSize is [store.Store.DBSize]: DBSIZE, summed over the masters.
func (s *Store) DBSize() (int, error) {
	total := 0
	err := s.eachMaster(func(master *Store) error {
		share, err := master.count(reads, "dbsize")
		total += share
		return err
	})
	if err != nil {
		return 0, err
	}
	return total, nil
}

// FlushAll is [store.Store.FlushAll]: FLUSHDB on every master. It removes all
// keys of the client's database, whoever wrote them, and leaves the server's
// other databases alone. After an error some masters may have been emptied.
func (s *Store) FlushAll() error {
	return s.eachMaster(func(master *Store) error {
		_, err := master.text(writes, "flushdb")
		return err
	})
}
