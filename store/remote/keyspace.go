package remote

import (
	"errors"
	"hash/maphash"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/wilt/wilt/store"
)

// pageSize is the COUNT of SCAN and HSCAN.
const pageSize = 512

// Keys is [store.Store.Keys]: a whole [Store.Scan], without its repeats.
func (s *Store) Keys(pattern string) ([]string, error) {
	keys := []string{}
	for key, err := range s.Scan(pattern) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

var errStopped = errors.New("the caller has stopped the scan")

// Scan is [store.Store.Scan]: SCAN on every master. It yields every key that exists
// throughout, or ends with an error. A key may come more than once: the scan begins
// again if a cluster moves slots meanwhile, and fails the third time.
func (s *Store) Scan(pattern string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		err := s.eachMaster(func(master *Store) error {
			for page, err := range master.pages(pattern) {
				if err != nil {
					return err
				}
				for _, key := range page {
					if !isLeaseKey(key) && !yield(key, nil) {
						return errStopped
					}
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield("", err)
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
if not key then
  local keys = {}
  for _, name in ipairs(page[2]) do keys[#keys + 1] = isListed(name) and name or nil end
  page[2] = keys
end
local info = (ARGV[1] ~= '0' or page[1] ~= '0') and redis.pcall('INFO', 'server')
return {type(info) == 'string' and info:match('run_id:(%x+)') or '', page}`)

// RandomKey is [store.Store.RandomKey]: RANDOMKEY on a random master or, if that
// keeps finding nothing that is alive, the first key of a scan.
func (s *Store) RandomKey() (string, error) {
	masters, err := s.masters()
	if err != nil {
		return "", err
	}
	const draws = 4
	for _, i := range rand.Perm(draws * len(masters)) {
		r, err := masters[i/draws].eval(randomKeyScript, nil)
		if found, key := r.more(), r.text(); err != nil || found && !isLeaseKey(key) {
			return key, err
		}
	}
	for key, err := range s.Scan("*") {
		return key, err
	}
	return "", store.ErrNotFound
}

var randomKeyScript = newScript(reads, `
local name = call('RANDOMKEY')
return name and isListed(name) and {name} or {}`)

// DBSize is [store.Store.DBSize]. It counts the keys of a whole [Store.Scan], since
// the server's own DBSIZE counts what has expired. For an estimate that takes one
// round trip, ask the client.
func (s *Store) DBSize() (int, error) {
	// A scan repeats keys. Their hashes take far less memory than they would.
	seed, seen := maphash.MakeSeed(), map[uint64]struct{}{}
	for key, err := range s.Scan("*") {
		if err != nil {
			return 0, err
		}
		seen[maphash.String(seed, key)] = struct{}{}
	}
	return len(seen), nil
}

// FlushAll is [store.Store.FlushAll]: FLUSHDB on every master. It removes all
// keys of the client's database, whoever wrote them, and leaves the server's
// other databases alone. After an error some masters may have been emptied.
func (s *Store) FlushAll() error {
	s.loads.endAllClaims()
	return s.eachMaster(func(master *Store) error {
		_, err := master.text(writes, "flushdb")
		return err
	})
}
