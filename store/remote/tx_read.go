package remote

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// smallFields is the most fields of a hash that a transaction reads unasked.
const smallFields = 64

// rest is the field that stands, in a scratch store, for those of a hash that
// have not been lent. It keeps the hash in being, and is gone if the transaction
// has deleted or overwritten the key. No caller can name it.
var rest = rand.Text()

// transaction is one attempt, as its function sees it.
type transaction struct {
	store.Commands // the transaction of the scratch store

	server  *Store
	now     int64
	keys    []string
	remotes map[string]*remoteKey
	// readAgain says that the reads are of more than one moment.
	readAgain bool
	// failure is why the attempt cannot commit, whatever its function returns.
	failure error
}

// remoteKey is what the server has told of a key.
type remoteKey struct {
	kind  store.Type
	ttl   expiry.TTL
	value string // of a string

	all     map[string]store.Item // a hash's fields, or nil until they are all read
	atLeast int                   // how many there are

	// What the function has been told, and the commit must find again. Unless the
	// hash is whole, it has more fields than the living ones that were lent.
	lent   map[string]store.Item // with those that are absent
	living int
	whole  bool
	count  int // of all fields, or 0 if that was not asked
	edges  []edgeRead

	deleted bool // the function has tried to delete the key, or a field of it
}

// edgeRead is the answer to an HSoonest or HLatest.
type edgeRead struct {
	edge  edge
	n     int
	names []string
}

// readRemotes reads keys at one moment, with the hashes that are within bounds.
func (s *Store) readRemotes(keys []string, maxFields, maxBytes int) (now int64, _ map[string]*remoteKey, _ error) {
	r, err := s.eval(beginScript, keys, strconv.Itoa(maxFields), strconv.Itoa(maxBytes))
	if err != nil {
		return 0, nil, err
	}
	now, remotes := r.integer(), make(map[string]*remoteKey, len(keys))
	for _, key := range keys {
		k := &remoteKey{lent: map[string]store.Item{}}
		if k.kind, err = r.kind(); err != nil {
			return 0, nil, fmt.Errorf("key %.100q: %w", key, err)
		}
		k.ttl, k.value, k.atLeast = ttlAt(now, r.integer()), r.text(), int(r.integer())
		if k.kind == store.TypeHash && k.atLeast == 0 {
			k.all = itemsOf(r.livingFields(now))
			k.atLeast = len(k.all)
		}
		remotes[key] = k
	}
	return now, remotes, nil
}

// For each key it answers with the type, the deadline, a string's value, and
// either how many fields a hash has at least, or 0 and the fields.
var beginScript = newScript(reads, `
local maxFields, maxBytes, reply = tonumber(ARGV[1]), tonumber(ARGV[2]), {now()}
for i, name in ipairs(KEYS) do
  local found = kind(name)
  local told = {found, found == 'none' and ABSENT_KEY or keyDeadline(name), found == 'string' and call('GET', name), 0}
  if found == 'hash' then
    local fields = fewFields(name, maxFields)
    if fields and fits(name, fields, maxBytes) then
      told[5] = describe(name, fields)
    else
      told[4] = fields and #fields or maxFields + 1
    end
  end
  reply[i + 1] = told
end
return reply`)

// ok notes the first failure, and reports whether there is none.
func (t *transaction) ok(err error) bool {
	if t.failure == nil {
		t.failure = err
	}
	return t.failure == nil
}

// reread is ok for a read from the server of what was a hash.
func (t *transaction) reread(err error) bool {
	t.readAgain = true
	if errors.Is(err, store.ErrWrongType) {
		err = errStale
	}
	return t.ok(err)
}

// lendKeys puts the strings in the scratch store, and the hashes without fields.
func (t *transaction) lendKeys() {
	for key, k := range t.remotes {
		if isRounded(k.ttl) {
			exact, err := t.server.TTL(key)
			if t.reread(err) {
				k.ttl = exact
			}
		}
		switch k.kind {
		case store.TypeString:
			t.ok(t.Commands.Set(key, k.value, k.ttl.When()))
		case store.TypeHash:
			t.ok(errOf(t.Commands.HSet(key, rest, "", expiry.Never())))
			t.ok(errOf(t.Commands.Expire(key, k.ttl.When(), expiry.Always)))
			t.lend(key, k, nil)
		}
	}
}

// partial returns the key if the scratch store lacks some of its fields.
func (t *transaction) partial(key string) *remoteKey {
	if lacking, _ := t.Commands.HExists(key, rest); !lacking || t.failure != nil {
		return nil // an error is for the call itself to meet
	}
	return t.remotes[key]
}

// scratch returns what a call is to run on, once it has been lent what it needs.
func (t *transaction) scratch() store.Commands {
	if t.failure != nil {
		return &Store{ctx: t.server.ctx, broken: t.failure}
	}
	return t.Commands
}

// with lends some fields of a hash.
func (t *transaction) with(key string, fields ...string) store.Commands {
	k := t.partial(key)
	if k == nil {
		return t.scratch()
	}
	var names []string
	items := map[string]store.Item{}
	for _, name := range fields {
		if _, lent := k.lent[name]; !lent {
			names, items[name] = append(names, name), k.all[name]
		}
	}
	if k.all == nil && len(names) > 0 {
		read, err := t.server.HMGet(key, names...)
		if !t.reread(err) {
			return t.scratch()
		}
		for i, name := range names {
			items[name] = read[i]
		}
	}
	t.lend(key, k, items)
	return t.scratch()
}

// withAll lends the whole of a hash.
func (t *transaction) withAll(key string) store.Commands {
	if k := t.partial(key); k != nil && (k.all != nil || t.readMore(key, k, math.MaxInt32)) {
		t.lendAll(key, k)
	}
	return t.scratch()
}

// lend gives the scratch store those of the items that it has not had. If they
// may be the hash's last, it finds out.
func (t *transaction) lend(key string, k *remoteKey, items map[string]store.Item) {
	for name, item := range items {
		if k.note(name, item) {
			t.ok(errOf(t.Commands.HSet(key, name, item.Value, item.TTL.When())))
		}
	}
	if k.whole || k.living < k.atLeast {
		return
	}
	if (k.all != nil || t.readMore(key, k, 2*k.living)) && k.living >= k.atLeast {
		t.lendAll(key, k)
	}
}

func (t *transaction) lendAll(key string, k *remoteKey) {
	k.whole = true
	t.lend(key, k, k.all)
	t.ok(errOf(t.Commands.HDel(key, rest)))
}

// note records a field as lent, and reports whether it is a living one that was not.
func (k *remoteKey) note(name string, item store.Item) bool {
	if _, lent := k.lent[name]; lent {
		return false
	}
	if k.lent[name] = item; item.Found() {
		k.living++
	}
	return item.Found()
}

// readMore reads the whole hash, or learns that it has more than maxFields.
func (t *transaction) readMore(key string, k *remoteKey, maxFields int) bool {
	_, remotes, err := t.server.readRemotes([]string{key}, maxFields, math.MaxInt)
	if err == nil && remotes[key].kind != store.TypeHash {
		err = errStale
	}
	if !t.reread(err) {
		return false
	}
	k.all, k.atLeast = remotes[key].all, remotes[key].atLeast
	return true
}
