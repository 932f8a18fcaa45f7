package remote_test

import (
	"fmt"
	"iter"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

// movingCluster has keys on every master. Those tagged {t} move while it is copied.
type movingCluster struct {
	scene
	nodes   []*redistest.Server
	clients []*redis.Client
	slot    int64
	owner   int
	want    store.Commands
}

func newMovingCluster(t *testing.T, program string) *movingCluster {
	m := &movingCluster{nodes: startClusterOf(t, program, eager...), owner: masterOfTag, want: embedded(t)}
	m.scene = scene{open(t, redis.NewClusterClient(clusterOptions(m.nodes))), t}
	for _, node := range m.nodes {
		m.clients = append(m.clients, dial(t, node.Addr))
	}
	m.slot = m.clients[0].ClusterKeySlot(t.Context(), a).Val()
	for i := range 1500 {
		m.ok(m.want.Set(fmt.Sprint("{t}", i), "v", never)) // MIGRATE would shift a deadline
		m.ok(m.want.HSet(fmt.Sprint("k", i%30), "f", "v", at(late)))
	}
	m.ok(transfer.Copy(t.Context(), m.Commands, m.want, transfer.Options{}))
	return m
}

func (m *movingCluster) do(node int, args ...any) {
	m.t.Helper()
	m.ok(m.clients[node].Do(m.t.Context(), args...).Err())
}

func (m *movingCluster) name(node int) string {
	return m.clients[node].ClusterMyID(m.t.Context()).Val()
}

func (m *movingCluster) openSlot(target int) {
	m.do(target, "cluster", "setslot", m.slot, "importing", m.name(m.owner))
	m.do(m.owner, "cluster", "setslot", m.slot, "migrating", m.name(target))
}

func (m *movingCluster) moveKeys(target int) {
	args := []any{"migrate", "127.0.0.1", m.nodes[target].Port, "", 0, patience.Milliseconds(), "keys"}
	for _, key := range m.clients[m.owner].ClusterGetKeysInSlot(m.t.Context(), int(m.slot), 10_000).Val() {
		args = append(args, key)
	}
	m.do(m.owner, args...)
}

func (m *movingCluster) moveKeyByKey(target int) {
	m.openSlot(target)
	m.moveKeys(target)
	m.closeSlot(target)
}

func (m *movingCluster) closeSlot(target int) {
	for _, node := range []int{target, m.owner, 3 - target - m.owner} {
		m.do(node, "cluster", "setslot", m.slot, "node", m.name(target))
	}
	m.owner = target
}

func (m *movingCluster) moveAtOnce(program string, target int) {
	if program == redistest.Valkey {
		m.do(m.owner, "cluster", "migrateslots", "slotsrange", m.slot, m.slot, "node", m.name(target))
	} else {
		m.do(target, "cluster", "migration", "import", m.slot, m.slot)
	}
	require.Eventually(m.t, func() bool {
		return redis.HasErrorPrefix(m.clients[m.owner].Get(m.t.Context(), a).Err(), "MOVED") && m.clients[m.owner].DBSize(m.t.Context()).Val() < 100
	}, patience, poll)
	m.owner = target
}

// interruptedScan calls interrupt before it yields a key tagged {t}.
type interruptedScan struct {
	store.Commands
	interrupt func()
}

func (s interruptedScan) Scan(pattern string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for key, err := range s.Commands.Scan(pattern) {
			if strings.HasPrefix(key, "{t}") {
				s.interrupt()
			}
			if !yield(key, err) {
				return
			}
		}
	}
}

// checkCopy moves the slot's keys when the copy has listed the first few of them.
func (m *movingCluster) checkCopy(move func()) {
	m.t.Helper()
	dst := embedded(m.t)
	m.ok(transfer.Copy(m.t.Context(), dst, interruptedScan{m.Commands, sync.OnceFunc(move)}, transfer.Options{}))
	assertSameContents(m.t, m.want, dst)
}

// Whatever the order of the masters, one of the three moves is to a master that has had its turn.
func TestACopyIsCompleteThoughSlotsMove(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		m := newMovingCluster(t, program)
		for target := range 3 {
			m.checkCopy(func() { m.moveKeyByKey(target) })
		}
		for target := range 3 {
			m.checkCopy(func() { m.moveAtOnce(program, target) })
		}
		for target := range 3 {
			m.openSlot(target)
			m.checkCopy(func() { m.moveKeys(target) })
			m.closeSlot(target)
		}
	})
}

func TestACopyFailsIfSlotsKeepMoving(t *testing.T) {
	t.Parallel()
	m := newMovingCluster(t, redistest.Redis)
	// Each round moves one empty slot.
	seen := 0
	src := interruptedScan{m.Commands, func() {
		if seen++; seen%1500 == 1 {
			for _, node := range []int{1, 0, 2} {
				m.do(node, "cluster", "setslot", seen/1500, "node", m.name(1))
			}
		}
	}}
	_, err := transfer.Copy(t.Context(), embedded(t), src, transfer.Options{})
	assert.ErrorContains(t, err, "keeps moving its slots")
}

func TestAScanDoesNotOverlookAMasterWithoutSlots(t *testing.T) {
	t.Parallel()
	m := newMovingCluster(t, redistest.Redis)
	added := redistest.Start(t, redistest.Redis, "--cluster-enabled", "yes")
	meet(t, added, m.nodes)
	m.nodes, m.clients = append(m.nodes, added), append(m.clients, dial(t, added.Addr))
	require.Eventually(t, func() bool {
		return strings.Contains(m.clients[3].ClusterInfo(t.Context()).Val(), "cluster_state:ok") &&
			strings.Contains(m.clients[m.owner].ClusterNodes(t.Context()).Val(), m.name(3))
	}, patience, 10*poll)
	m.openSlot(3)
	m.moveKeys(3)
	if count, err := m.DBSize(); err != nil { // as it is unless the client lists such masters
		assert.ErrorContains(t, err, "moving slots")
	} else {
		assert.Equal(t, 1530, count)
	}
}
