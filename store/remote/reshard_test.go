package remote_test

import (
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

// reshard is a cluster in which one slot can be held in mid-move. If a call is
// told to try again, the move is called off, so that its next try gets through.
type reshard struct {
	scene
	nodes          []*redistest.Server
	source, target *redis.Client
	slot           int64
	waits          int
}

func newReshard(t *testing.T, program string) *reshard {
	r := &reshard{nodes: startClusterOf(t, program)}
	r.source, r.target = dial(t, r.nodes[masterOfTag].Addr), dial(t, r.nodes[0].Addr)
	client := redis.NewClusterClient(clusterOptions(r.nodes))
	client.AddHook(watcher(func(err error) {
		if redis.HasErrorPrefix(err, "TRYAGAIN") {
			r.waits++
			r.callOff()
		}
	}))
	r.scene = scene{open(t, client), t}
	return r
}

func (r *reshard) setSlot(node *redis.Client, state ...any) {
	r.ok(node.Do(r.t.Context(), append([]any{"cluster", "setslot", r.slot}, state...)...).Err())
}

// begin starts to move the slot of a key that the source has, or would have.
func (r *reshard) begin(key string) {
	ctx := r.t.Context()
	r.slot = r.source.ClusterKeySlot(ctx, key).Val()
	r.setSlot(r.target, "importing", r.source.ClusterMyID(ctx).Val())
	r.setSlot(r.source, "migrating", r.target.ClusterMyID(ctx).Val())
}

func (r *reshard) callOff() {
	r.setSlot(r.source, "stable")
	r.setSlot(r.target, "stable")
}

func (r *reshard) move(key string) {
	r.ok(r.source.Migrate(r.t.Context(), "127.0.0.1", strconv.Itoa(r.nodes[0].Port), key, 0, patience).Err())
}

// during runs fn in mid-move, on what prepare has left at the source.
func (r *reshard) during(key string, prepare, fn func()) {
	r.ok(r.FlushAll())
	prepare()
	r.begin(key)
	fn()
	r.callOff()
}

func TestCallsOnAMigratingSlot(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		r := newReshard(t, program)
		checkCallsThatEmptyAKey(r)
		checkReplacements(r)
		checkRandomCalls(r)

		_, many := numbered(5000)
		r.during(h, func() { r.ok(r.HMSet(h, never, many...)) }, func() {
			seen := map[string]bool{}
			for pair, err := range r.HScan(h, "*") {
				r.ok(err)
				if seen[pair.Name] = true; len(seen) == 2000 && r.target.DBSize(t.Context()).Val() == 0 {
					r.move(h)
				}
			}
			assert.Equal(t, len(many), len(seen), "the fields of a hash that moves during its scan")
		})
	})
}

func checkCallsThatEmptyAKey(r *reshard) {
	names, many := numbered(1500)
	absent := append([]string{"f"}, names...)
	for _, check := range []func(){
		func() { r.is("[1@NoDeadline @NoField]")(r.HMGetDel(h, "f", "g")) },
		func() { r.is(1)(r.HDel(h, absent...)) },
		func() { r.is(1)(r.Del(h, h)) },
		func() { r.is("[Deleted NoField NoField]")(r.HMExpire(h, past, 0, "f", "f", "g")) },
		func() { r.is("[false true true]")(r.HMSet(h, past, pairs("f", "", "g", "", "f", "")...)) },
		func() { r.ok(r.HMSet(h, at(1000), append(pairs("f", ""), many...)...)) },
		func() { r.ok(r.MSet(past, pairs(h, "", h, "")...)) },
	} {
		r.during(h, func() { r.ok(r.HSet(h, "f", "1", never)) }, func() {
			check()
			r.is(0)(r.Exists(h))
		})
	}
	// Redis drops a hash when a script reads its last, expired field.
	r.during(h, func() {
		r.ok(r.HSet(h, "f", "1", never))
		r.lapse(h, "f")
	}, func() {
		r.is(5)(r.HIncrBy(h, "f", 5, at(early)))
		r.is("5", early)(r.HGetWithTTL(h, "f"))
	})
	assert.Zero(r.t, r.waits)
}

// The keys without a hash tag share the master of those with one.
func checkReplacements(r *reshard) {
	src := embedded(r.t)
	_, many := numbered(100)
	for _, key := range []string{h, "a", "{}d", "a{b"} {
		r.ok(src.FlushAll())
		r.ok(src.HSet(key, "new", "1", at(early)))
		for waits, prepare := range map[int][]func(){
			0: {func() { r.ok(r.HSet(key, "old", "", never)) }},
			1: {func() { r.ok(r.Set(key, "old", never)) }, func() { r.ok(r.HMSet(key, never, many...)) }},
		} {
			for _, prepare := range prepare {
				r.during(key, prepare, func() {
					r.ok(transfer.Copy(r.t.Context(), r.Commands, src, transfer.Options{}))
					assertSameContents(r.t, src, r.Commands)
				})
				r.during(key, prepare, func() {
					r.waits = 0
					runs := 0
					r.ok(r.atomically(func(tx scene) {
						runs++
						tx.is(1)(tx.Del(key))
						tx.ok(tx.HSet(key, "new", "1", at(early)))
					}, key))
					assert.Equal(r.t, [2]int{1, waits}, [2]int{runs, r.waits}, "runs and waits for %q", key)
					assertSameContents(r.t, src, r.Commands)
				})
			}
		}
	}
}

func checkRandomCalls(r *reshard) {
	c := newCaller([]string{a, b}, "Keys", "Scan", "DBSize", "FlushAll")
	model, backend := embedded(r.t), r.Commands
	for i := range 150 {
		calls, run := c.transaction()
		if i%2 == 0 {
			calls, run = calls[:1], calls[0].on
		}
		r.during(a, func() {
			r.ok(model.FlushAll())
			for _, s := range []store.Commands{model, backend} {
				r.ok(s.HSet(a, a, b, at(early)))
				r.ok(s.Set(b, a, never))
			}
		}, func() {
			require.Equal(r.t, run(model), run(backend), calls)
			assertSameContents(r.t, model, backend, calls)
		})
	}
}
