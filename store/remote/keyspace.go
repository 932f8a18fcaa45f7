package remote

import (
	"errors"
	"iter"
	"math/rand/v2"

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
// once, and may be missed if the cluster moves its slot meanwhile.
func (s *Store) Scan(pattern string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		masters, err := s.masters()
		if err != nil {
			yield("", err)
			return
		}
		for _, master := range masters {
			for page, err := range master.pages(pattern) {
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

// maxRestarts is how often a scan may begin again.
const maxRestarts = 16

var errRestless = errors.New("remote store: the pages of a scan keep coming from different servers")

// pages follows the cursor of SCAN, or of HSCAN if given a key, to its end or to
// an error. A cursor means nothing to another server, so when a failover, a
// restart or a reshard brings one, the scan begins again.
func (s *Store) pages(pattern string, key ...string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		cursor, server, restarts := "0", "", 0
		for restarts <= maxRestarts {
			r, err := s.eval(pageScript, key, cursor, pattern, decimal(pageSize))
			if err != nil {
				yield(nil, err)
				return
			}
			answering := r.text()
			if cursor != "0" && answering != server {
				cursor = "0"
				restarts++
				continue
			}
			if server, cursor = answering, r.text(); !yield(r.words, nil) || cursor == "0" {
				return
			}
		}
		yield(nil, errRestless)
	}
}

// Being a script, it goes to the master. A user who may not call INFO cannot
// tell one master from the next.
var pageScript = newScript(reads, `
local page = key and call('HSCAN', key, ARGV[1], 'MATCH', ARGV[2], 'COUNT', ARGV[3])
  or call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', ARGV[3])
local info = (ARGV[1] ~= '0' or page[1] ~= '0') and redis.pcall('INFO', 'server')
return {type(info) == 'string' and info:match('run_id:(%x+)') or '', page}`)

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
