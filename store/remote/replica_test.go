package remote_test

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

var eager = []string{"--repl-diskless-sync-delay", "0"}

// caughtUp waits until a replica has all that its master has been given.
func caughtUp(t *testing.T, master, replica *redis.Client) {
	t.Helper()
	require.Eventually(t, func() bool {
		return strings.Contains(replica.Info(t.Context(), "replication").Val(), "master_link_status:up") &&
			figure(t, replica, "replication", "slave_repl_offset:") == figure(t, master, "replication", "master_repl_offset:")
	}, patience, poll)
}

// A replica removes nothing by itself, and refuses a script that might write.
func TestReadsOnAReplica(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		server := startUnswept(t, program, eager...)
		master := dial(t, server.Addr)
		replica := dial(t, redistest.Start(t, program, "--replicaof", "127.0.0.1", strconv.Itoa(server.Port)).Addr)
		caughtUp(t, master, replica)
		m, s := scene{open(t, master), t}, scene{open(t, replica), t}
		m.ok(m.HMSet(h, never, pairs("f", "1", "g", "2")...))
		m.ok(m.HSet(a, "f", "1", never))
		names, many := numbered(1000)
		m.ok(m.HMSet(b, never, many...))
		m.lapse(b, names[100:]...)
		m.lapse(h, "f")
		m.lapse(a, "f")
		caughtUp(t, master, replica)

		s.is(1)(s.HLen(h))
		s.is(100)(s.HLen(b))
		s.ok(s.atomically(func(tx scene) { tx.is(100)(tx.HLen(b)) }, b))
		s.is(2)(s.DBSize())
		s.is("[{g 2}]")(s.HRandFields(h, 2))
		s.is(slices.Repeat(pairs("g", "2"), 20))(s.HRandFields(h, -20))
		s.is("[]")(s.HRandFields(a, -1))
		s.ok(s.atomically(func(tx scene) { tx.is("map[g:2]")(tx.HGetAll(h)) }, a, h))

		model := embedded(t)
		s.ok(model.HSet(h, "g", "2", never))
		c := newCaller([]string{a, h, "f", "g"}, "Keys", "Scan", "DBSize", "IncrExFloat")
		for range 3000 {
			if call := c.draw(); slices.Contains(resendable, call.method.Name) {
				require.Equal(t, call.on(model), call.on(s.Commands), call)
			}
		}
	})
}

// addReplica gives the master of the keys tagged {t} a replica.
func addReplica(t *testing.T, nodes []*redistest.Server) *redis.Client {
	ctx, node := t.Context(), redistest.Start(t, redistest.Redis, "--cluster-enabled", "yes")
	meet(t, node, nodes)
	replica, id := dial(t, node.Addr), dial(t, nodes[masterOfTag].Addr).ClusterMyID(ctx).Val()
	require.Eventually(t, func() bool { return replica.ClusterReplicate(ctx, id).Err() == nil }, patience, 10*poll)
	return replica
}

func TestCopyThroughAClientThatReadsFromReplicas(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, eager...)
	master, replica := dial(t, nodes[masterOfTag].Addr), addReplica(t, nodes)
	s := scene{open(t, master), t}
	_, many := numbered(20_000)
	s.ok(s.HMSet(h, never, many...))
	caughtUp(t, master, replica)
	require.Eventually(t, func() bool {
		slots := master.ClusterSlots(t.Context()).Val() //nolint:staticcheck // it is what the client asks
		return len(slots[masterOfTag].Nodes) == 2 && strings.Contains(replica.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	}, patience, 10*poll)

	src := open(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[masterOfTag].Addr}, RouteRandomly: true}))
	require.Eventually(t, func() bool {
		return errOf(src.HGet(h, "f1")) == nil && figure(t, replica, "commandstats", "cmdstat_hget:calls=") > 0
	}, patience, poll, "plain reads reach the replica")
	dst := scene{embedded(t), t}
	s.is(transfer.Totals{Keys: 1, Fields: 20_000})(transfer.Copy(t.Context(), dst.Commands, src, transfer.Options{}))
	s.is(20_000)(dst.HLen(h))
}

// Each call gets a new connection, and each connection the other server, as a
// balancer in front of two replicas might have it.
func TestAScanThatCannotStayOnOneServerFails(t *testing.T) {
	t.Parallel()
	_, many := numbered(2000)
	var addrs [2]string
	for i := range addrs {
		addrs[i] = redistest.Start(t, redistest.Redis).Addr
		s := scene{open(t, dial(t, addrs[i])), t}
		s.ok(s.HMSet(h, never, many...))
		s.ok(s.MSet(never, many...))
		s.ok(distinct(s.Scan("*"))) // so that no call needs a second connection to load its script
	}
	var dials atomic.Int64
	s := open(t, redis.NewClient(&redis.Options{
		Addr: addrs[0], ConnMaxLifetime: time.Nanosecond,
		Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, addrs[dials.Add(1)%2])
		},
	}))
	require.ErrorContains(t, errOf(distinct(s.HScan(h, "*"))), "different servers")
	require.ErrorContains(t, errOf(distinct(s.Scan("*"))), "different servers")
}
