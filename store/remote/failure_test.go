package remote_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

// resendable is the methods whose first command changes nothing.
var resendable = strings.Fields(`Get GetWithTTL MGet StrLen IncrExFloat Exists Type Keys Scan RandomKey DBSize TTL
	HGet HGetWithTTL HMGet HExists HStrLen HLen HGetAll HKeys HVals HScan HRandFields HTTL HMTTL
	HGetAllWithTTL HSoonest HLatest Time`)

func TestLostReplies(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T, *proxy) redis.UniversalClient{
		"single": func(t *testing.T, p *proxy) redis.UniversalClient {
			return redis.NewClient(&redis.Options{Addr: redistest.Start(t, redistest.Redis).Addr, Dialer: p.dial, MaxRetryBackoff: -1})
		},
		"sentinel": func(t *testing.T, p *proxy) redis.UniversalClient {
			opts := startSentinel(t, redistest.Start(t, redistest.Redis).Port)
			opts.Dialer, opts.MaxRetryBackoff = p.dial, -1
			return redis.NewFailoverClient(opts)
		},
		"cluster": func(t *testing.T, p *proxy) redis.UniversalClient {
			opts := clusterOptions(startCluster(t))
			opts.Dialer, opts.MaxRetries = p.dial, 1
			return redis.NewClusterClient(opts)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var p proxy
			client := connect(t, &p)
			s := scene{open(t, client), t}

			// Left to itself, go-redis applies an increment again and again.
			sent := p.loseReplies(a, func() { client.Incr(t.Context(), a) })
			require.Greater(t, sent, 1)
			s.is(sent)(s.GetDel(a))

			checkIncrementsApplyOnce(s, &p)
			checkOnlyReadsAreResent(s, &p)

			src := embedded(t)
			s.ok(src.Set(a, "", never))
			assert.Equal(t, 1, p.loseReplies(a, func() {
				s.fails(io.EOF)(transfer.Copy(t.Context(), s.Commands, src, transfer.Options{}))
			}))
		})
	}
}

func checkIncrementsApplyOnce(s scene, p *proxy) {
	increments := func(check func(...any)) {
		check(s.IncrBy(a, 1, never))
		check(s.IncrByFloat(a, 1, never))
		check(s.IncrEx(a, 1, never, intOptions{}))
		check(s.IncrExFloat(a, 1, never, floatOptions{}))
		check(s.HIncrBy(h, "f", 1, never))
		check(s.HIncrByFloat(h, "f", 1, never))
	}
	increments(s.ok)
	assert.Equal(s.t, 6, p.loseReplies("evalsha", func() { increments(s.fails(io.EOF)) }))
	s.is(8)(s.Get(a))
	s.is(4)(s.HGet(h, "f"))

	add := func(tx scene) { tx.ok(tx.Append(a, "committed")) }
	s.ok(s.atomically(add, a))
	s.ok(s.Set(a, "", never))
	assert.Equal(s.t, 1, p.loseReplies("committed", func() { s.fails(io.EOF)(s.atomically(add, a)) }))
	s.is("committed")(s.Get(a))
}

func checkOnlyReadsAreResent(s scene, p *proxy) {
	keyless := map[string]string{"RandomKey": "eval", "DBSize": "eval", "FlushAll": "flushdb", "Time": "time"}
	r := rand.New(rand.NewPCG(1, 0))
	for _, method := range methods() {
		marker, ok := keyless[method.Name]
		if !ok {
			marker = "{t}"
		}
		args := arguments(r, method, []string{a}, false)
		switch method.Name {
		case "Copy", "CopyNX":
			args[1].SetString(b)
		case "GetEx":
			args[1].SetZero()
		}
		sent := p.loseReplies(marker, func() {
			_, err := invoke(s.Commands, method, args)
			assert.ErrorIs(s.t, err, io.EOF, method.Name)
		})
		assert.Equal(s.t, slices.Contains(resendable, method.Name), sent > 1, "%s was sent %d times", method.Name, sent)
	}
}

var durable = []string{"--appendonly", "yes", "--appendfsync", "no"}

// Workers count while the server is killed. It comes back with its log, and
// must then hold every increment that was confirmed and none that was not sent.
func TestAServerKilledInMidRun(t *testing.T) {
	t.Parallel()
	single := func(program string) func(*testing.T) (*redistest.Server, redis.UniversalClient) {
		return func(t *testing.T) (*redistest.Server, redis.UniversalClient) {
			server := redistest.Start(t, program, durable...)
			return server, redis.NewClient(&redis.Options{Addr: server.Addr, DialerRetries: 1, MaxRetryBackoff: -1})
		}
	}
	for name, start := range map[string]func(*testing.T) (*redistest.Server, redis.UniversalClient){
		"redis":  single(redistest.Redis),
		"valkey": single(redistest.Valkey),
		"cluster": func(t *testing.T) (*redistest.Server, redis.UniversalClient) {
			nodes := startCluster(t, durable...)
			return nodes[masterOfTag], redis.NewClusterClient(clusterOptions(nodes))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, client := start(t)
			s := scene{open(t, client), t}
			const workers = 4
			var confirmed atomic.Int64
			var running sync.WaitGroup
			for range workers {
				running.Go(func() {
					for {
						if _, err := s.HIncrBy(h, "f", 1, at(early)); err != nil {
							return
						}
						confirmed.Add(1)
					}
				})
			}
			require.Eventually(t, func() bool { return confirmed.Load() > 200 }, patience, poll)
			server.Kill()
			running.Wait()

			down := func(results ...any) {
				t.Helper()
				err, _ := results[len(results)-1].(error)
				assert.ErrorAs(t, err, new(*net.OpError))
			}
			down(s.HGet(h, "f"))
			down(s.Exists(h))
			down(s.DBSize())
			down(distinct(s.Scan("*")))
			down(transfer.Copy(t.Context(), embedded(t), s.Commands, transfer.Options{}))

			server.Restart()
			require.Eventually(t, func() bool { return s.Set(a, "", never) == nil }, patience, 10*poll)
			count, err := s.HIncrBy(h, "f", 0, never)
			s.ok(err)
			assert.GreaterOrEqual(t, count, confirmed.Load())
			assert.LessOrEqual(t, count, confirmed.Load()+workers)
			s.is(early)(s.HTTL(h, "f"))
		})
	}
}

// eventuallyHolds waits until a replica has the hash h.
func eventuallyHolds(t *testing.T, replica *redis.Client) {
	t.Helper()
	require.Eventually(t, func() bool { return replica.DBSize(t.Context()).Val() == 1 }, patience, poll)
}

// checkResumes waits until writes reach the new master.
func checkResumes(s scene) {
	require.Eventually(s.t, func() bool { return s.Set(a, "", never) == nil }, patience, 10*poll)
	s.is("v", early)(s.HGetWithTTL(h, "f"))
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	master := redistest.Start(t, redistest.Redis, eager...)
	replica := redistest.Start(t, redistest.Redis, "--replicaof", "127.0.0.1", strconv.Itoa(master.Port))
	direct := scene{open(t, dial(t, master.Addr)), t}
	direct.ok(direct.HSet(h, "f", "v", at(early)))
	eventuallyHolds(t, dial(t, replica.Addr))

	opts := startSentinel(t, master.Port)
	s := scene{open(t, redis.NewFailoverClient(opts)), t}
	s.is("v")(s.HGet(h, "f"))
	sentinel := dial(t, opts.SentinelAddrs[0])
	require.Eventually(t, func() bool {
		return sentinel.Do(t.Context(), "sentinel", "failover", opts.MasterName).Err() == nil
	}, patience, 10*poll)
	master.Kill()
	checkResumes(s)
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	ctx, nodes := t.Context(), startCluster(t, eager...)
	s := scene{open(t, redis.NewClusterClient(clusterOptions(nodes))), t}
	s.ok(s.HSet(h, "f", "v", at(early)))

	replica := addReplica(t, nodes)
	eventuallyHolds(t, replica)
	s.is(1)(s.DBSize())

	nodes[masterOfTag].Kill()
	require.NoError(t, replica.Do(ctx, "cluster", "failover", "takeover").Err())
	checkResumes(s)
}

func TestABoundContext(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Redis)
	unbound := open(t, redis.NewClient(&redis.Options{Addr: server.Addr, ContextTimeoutEnabled: true}))
	s := scene{unbound, t}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	checkEveryCallFails(t, unbound.WithContext(ctx), context.Canceled)
	s.is(0)(s.DBSize())

	require.NoError(t, dial(t, server.Addr).ClientPause(t.Context(), patience).Err())
	ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	s.fails(context.DeadlineExceeded)(unbound.WithContext(ctx).IncrBy(a, 1, never))
}

func checkEveryCallFails(t *testing.T, s store.Commands, want error) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 0))
	for _, method := range methods() {
		args := arguments(r, method, []string{a}, false)
		if strings.HasPrefix(method.Name, "Copy") {
			args[1].SetString(b)
		}
		_, err := invoke(s, method, args)
		assert.ErrorIs(t, err, want, method.Name)
	}
}
