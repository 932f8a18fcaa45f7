package remote

import (
	"slices"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/batch"
	"github.com/wilt/wilt/store/internal/engine"
)

// check returns why what the function read cannot be trusted, or nil.
func (t *transaction) check() error {
	switch {
	case t.failure != nil || !t.readAgain:
	case slices.ContainsFunc(t.keys, func(key string) bool { return t.remotes[key].count > 0 }):
		t.settle(t.server.evalCounting(commitFreesScript, checkScript, t.keys, t.facts()...))
	default:
		t.settle(t.server.eval(checkScript, t.keys, t.facts()...))
	}
	return t.failure
}

// commit writes what the function changed, if what it read still holds.
func (t *transaction) commit() error {
	var changes, touched []string
	keys, p := t.keys, commitFreesScript
	for i, key := range t.keys {
		c := t.changeOf(key)
		if c != nil || t.remotes[key].deleted {
			touched = append(touched, key)
		}
		if c == nil {
			continue
		}
		chunk, err := encodeChunk(c.Chunk)
		t.ok(err)
		changes = append(changes, slices.Concat([]string{strconv.Itoa(i + 1)}, counted(c.gone), chunk)...)
		if c.adds && !engine.HasReserve(t.server.ctx) {
			p = commitScript
		}
		if _, cluster := t.server.client.(clusterClient); cluster && len(c.Fields) > 0 && !c.Partial {
			// The key is removed and then written, which a migrating slot does not
			// allow. With a missing key among them, the script waits for the move.
			keys = append(slices.Clip(t.keys), neighbour(key, rest))
		}
	}
	if t.failure != nil || len(touched) == 0 {
		return t.check()
	}
	t.settle(t.server.deleting(touched...).eval(p, keys, append(t.facts(), changes...)...))
	return t.failure
}

// settle takes the answer of a script that checks the facts.
func (t *transaction) settle(r *reply, err error) {
	if t.ok(err) && !r.flag() {
		t.failure = errStale
	}
}

func (t *transaction) facts() []string {
	facts := []string{strconv.Itoa(len(t.keys))}
	for _, key := range t.keys {
		facts = append(facts, t.remotes[key].facts()...)
	}
	return facts
}

// facts returns what the function has been told of a key, as holds takes it.
func (k *remoteKey) facts() []string {
	facts := []string{k.kind.String(), encodeTTL(k.ttl, absentKey), k.value}
	if k.kind != store.TypeHash {
		return facts
	}
	facts = append(facts, strconv.Itoa(len(k.lent)))
	var states []string
	for name, item := range k.lent {
		facts, states = append(facts, name), append(states, encodeTTL(item.TTL, absentField), item.Value)
	}
	facts = append(append(facts, states...),
		strconv.FormatBool(k.whole), strconv.Itoa(k.living), strconv.Itoa(k.count), strconv.Itoa(len(k.edges)))
	for _, read := range k.edges {
		facts = append(append(facts, string(read.edge), strconv.Itoa(read.n)), counted(read.names)...)
	}
	return facts
}

// encodeTTL undoes ttlAt.
func encodeTTL(ttl expiry.TTL, absent int64) string {
	switch at, _ := ttl.When().AbsoluteMilli(); {
	case ttl.HasDeadline():
		return decimal(min(at, inexact))
	case ttl.Exists():
		return decimal(forever)
	default:
		return decimal(absent)
	}
}

// checkLua takes a number of keys and the facts of each.
const checkLua = `
local function holds(name)
  local found, deadline, value = take(), tonumber(take()), take()
  if kind(name) ~= found then return false end
  if found == 'none' then return true end
  if keyDeadline(name) ~= deadline then return false end
  if found == 'string' then return call('GET', name) == value end

  local fields = takeList()
  local values = perField('HMGET', name, fields)
  for i, actual in ipairs(perField('HPEXPIRETIME', name, fields)) do
    deadline, value = tonumber(take()), take()
    if actual ~= deadline or actual ~= ABSENT_FIELD and values[i] ~= value then return false end
  end
  local whole, living, count = take() == 'true', tonumber(take()), tonumber(take())
  if whole and #call('HKEYS', name) ~= living or not whole and fewFields(name, living) then return false end
  if count > 0 and countFields(name) ~= count then return false end
  for _ = 1, tonumber(take()) do
    local actual, expected = edgeFields(name, take(), tonumber(take())), takeList()
    for i = 1, math.max(#actual, #expected) do
      if actual[i] ~= expected[i] then return false end
    end
  end
  return true
end
for i = 1, tonumber(take()) do
  if not holds(KEYS[i]) then return {0} end
end`

// After the facts come the changes: a key's number, the fields that go, a chunk.
const commitLua = checkLua + `
for number in take do writeChunk(KEYS[tonumber(number)], takeList()) end
return {1}`

var (
	checkScript       = newScript(reads, checkLua+"\nreturn {1}")
	commitScript      = newScript(writes, commitLua)
	commitFreesScript = newScript(frees, commitLua)
)

// change is what a transaction has made of a key.
type change struct {
	batch.Chunk
	gone []string // fields
	adds bool     // it does more than delete and change deadlines
}

// changeOf compares a key in the scratch store with what was lent. It returns
// nil if they are the same.
func (t *transaction) changeOf(key string) *change {
	k := t.remotes[key]
	kind, err := t.Type(key)
	t.ok(err)
	ttl, err := t.TTL(key)
	t.ok(err)
	c := &change{Chunk: batch.Chunk{Key: key, When: ttl.When()}}
	switch kind {
	case store.TypeString:
		c.Value, err = t.Get(key)
		t.ok(err)
		c.adds = k.kind != kind || k.value != c.Value
	case store.TypeHash:
		t.compareFields(k, c)
	}
	if kind == k.kind && c.When == k.ttl.When() && !c.adds && len(c.Fields)+len(c.gone) == 0 {
		return nil
	}
	return c
}

func (t *transaction) compareFields(k *remoteKey, c *change) {
	names, err := t.Commands.HKeys(c.Key)
	t.ok(err)
	after, err := t.Commands.HGetAllWithTTL(c.Key)
	t.ok(err)
	_, kept := after[rest]
	if !kept && k.all != nil {
		// Another hash may have taken this one's place. It is changed into that
		// field by field, which is possible even while the slot migrates.
		k.whole = true
		for name, item := range k.all {
			k.note(name, item)
		}
	}
	var before map[string]store.Item
	if c.Partial = kept || k.whole || k.kind == store.TypeNone; c.Partial {
		before = k.lent
	}
	for _, name := range names {
		old, item := before[name], after[name]
		adds := !old.Found() || old.Value != item.Value
		if name != rest && (adds || old.TTL.When() != item.TTL.When()) {
			c.Fields = append(c.Fields, batch.Field{Name: name, Value: item.Value, When: item.TTL.When()})
			c.adds = c.adds || adds
		}
	}
	for name, old := range before {
		if old.Found() && !after[name].Found() {
			c.gone = append(c.gone, name)
		}
	}
}
