package command_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// steppedClock moves without the real millisecond that the mock takes.
type steppedClock struct{ passed atomic.Int64 }

func (c *steppedClock) Now() time.Time { return time.UnixMilli(1_750_000_000_000 + c.passed.Load()) }

type client struct {
	*command.Session[struct{}]
	t     *testing.T
	table *command.Table[struct{}]
	store *store.Store
	clock *steppedClock
}

func newClient(t *testing.T, opts store.Options) *client {
	clock := &steppedClock{}
	opts.Clock, opts.ManualSweep = clock, true
	s, err := store.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	table := command.NewTable(s, command.Host[struct{}]{})
	return &client{table.NewSession(struct{}{}), t, table, s, clock}
}

// other returns another client of the same store.
func (c client) other() *client {
	c.Session = c.table.NewSession(struct{}{})
	return &c
}

func (c *client) do(line string) command.Reply {
	args, err := command.Split(line)
	require.NoError(c.t, err)
	return c.Do(args)
}

// expect runs commands that "|" separates, and checks the last reply.
func (c *client) expect(script, want string) {
	c.t.Helper()
	var last command.Reply
	for line := range strings.SplitSeq(script, "|") {
		last = c.do(line)
	}
	assert.Equal(c.t, want, show(last), script)
}

func show(r command.Reply) string {
	switch r.Kind {
	case command.KindNull, command.KindNullArray:
		return "nil"
	case command.KindInteger:
		return fmt.Sprint(r.Int)
	case command.KindArray, command.KindMap, command.KindPairs:
		items := make([]string, len(r.Items))
		for i, item := range r.Items {
			items[i] = show(item)
		}
		return fmt.Sprint(items)
	default:
		return r.Text
	}
}

func TestRepliesThatNeedNoRedisToCheck(t *testing.T) {
	c := newClient(t, store.Options{})
	c.expect("HINCRBYFLOAT h f 0.1 | HINCRBYFLOAT h f 0.2", "0.3")
	c.expect("HSET h b 2 a 1 | HGETALL h", "[f 0.3 b 2 a 1]")
	c.expect("INCREX n BYINT 7 UBOUND 5 SATURATE PX 1500", "[5 5]")
	c.expect("INCREX n BYFLOAT 0.25 EX 9 ENX", "[5.25 0.25]")
	c.expect("PTTL n", "1500")
	c.expect("HSET z f 1 | HSETEX z EX 0 FIELDS 1 f 2", "1")
	c.expect("EXISTS z", "0")
	c.expect("SET n 1 IFEQ 5.25 GET KEEPTTL", "5.25")
	c.expect("SET n 2 IFNE 1 | DELEX n IFEQ 1", "1")
	c.expect("MSET a 1 b 2 | MSETNX b 3 c 3 | MGET a b c h", "[1 2 nil nil]")
	c.expect("SET h v IFEQ v NX", "nil")
	c.expect("SCAN -0 TYPE hash", "[0 [h]]")
	c.expect("TIME", "[1750000000 0]")
}

func TestWhatIsNotSupportedSaysSo(t *testing.T) {
	c := newClient(t, store.Options{})
	c.expect("SET k v IFDEQ 0123456789abcdef", "ERR IFDEQ and IFDNE are not supported; use IFEQ or IFNE")
	c.expect("DELEX k IFDNE 0123456789abcdef", "ERR IFDEQ and IFDNE are not supported; use IFEQ or IFNE")
	c.expect("COPY a b DB 1", "ERR DB index is out of range: wilt has only database 0")
	c.expect("swapdb 0 1", "ERR unknown command 'swapdb': wilt has only database 0")
	c.expect("ZADD z 1 a", "ERR unknown command 'ZADD': wilt has strings and hashes, and no sorted sets")
	c.expect("HSET h f v | HRANDFIELD h -1048577", "ERR value is out of range, at most 1048576 fields can be drawn with repeats")
}

func TestASessionKnowsWhetherItIsInATransaction(t *testing.T) {
	for script, want := range map[string]bool{
		"PING": false, "MULTI extra": false, "MULTI | EXEC": false, "MULTI | EXEC extra": false, "MULTI | DISCARD": false,
		"MULTI": true, "MULTI | MULTI": true, "MULTI | NOSUCH": true, "MULTI | DISCARD extra": true,
	} {
		c := newClient(t, store.Options{})
		for line := range strings.SplitSeq(script, "|") {
			c.do(line)
		}
		assert.Equal(t, want, c.InTransaction(), script)
	}
}

func TestAFullStoreAnswersOOM(t *testing.T) {
	c := newClient(t, store.Options{MaxBytes: 1000})
	c.expect("SET k "+strings.Repeat("x", 2000), "OOM command not allowed when used memory > 'maxmemory'.")
}

func TestScansVisitEverything(t *testing.T) {
	c := newClient(t, store.Options{})
	want := []string{"h"}
	c.do("HSET h h v")
	for i := range 500 {
		want = append(want, fmt.Sprint(i))
		c.do(fmt.Sprintf("SET %d v", i))
		c.do(fmt.Sprintf("HSET h %d v", i))
	}
	for _, scan := range []string{"SCAN %s", "HSCAN h %s NOVALUES"} {
		seen, steps := map[string]bool{}, 0
		for cursor := "0"; steps == 0 || cursor != "0"; steps++ {
			reply := c.do(fmt.Sprintf(scan, cursor))
			cursor = reply.Items[0].Text
			for _, name := range reply.Items[1].Items {
				seen[name.Text] = true
			}
		}
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(seen)))
		assert.Greater(t, steps, 10)
	}
}

func TestExecGoesOnAfterAnErrorButNotAfterARefusal(t *testing.T) {
	c := newClient(t, store.Options{})
	c.expect("MULTI | SET k v | INCR k | APPEND k w | DBSIZE | EXEC", "[OK ERR value is not an integer or out of range 2 1]")
	c.expect("MULTI | DEL k | GET | EXEC", "EXECABORT Transaction discarded because of previous errors.")
	c.expect("MULTI | DEL k | DISCARD | GET k", "vw")
}

func TestWatch(t *testing.T) {
	const failed, ran = "nil", "[PONG]"
	for name, step := range map[string]struct {
		command string
		pass    int64
		want    string
	}{
		"nothing":         {"HGET h brief", 0, ran},
		"another key":     {"SET other v", 0, ran},
		"a refused write": {"HSETNX h brief w", 99, ran},
		"a write":         {"HSET h new v", 0, failed},
		"a new deadline":  {"HEXPIRE h 9 FIELDS 1 lasting", 0, failed},
		"a flush":         {"FLUSHALL", 0, failed},
		"a field expires": {"PING", 100, failed},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, store.Options{})
			c.expect("HSET h lasting v | HSETEX h PX 100 FIELDS 1 brief v | WATCH h", "OK")
			c.other().do(step.command)
			c.clock.passed.Add(step.pass)
			c.expect("MULTI | PING | EXEC", step.want)
			c.expect("MULTI | PING | EXEC", ran)
		})
	}
	c := newClient(t, store.Options{})
	c.do("SET k v PX 1")
	c.do("WATCH k")
	c.clock.passed.Add(1)
	c.expect("MULTI | PING | EXEC", failed)
}

func TestInfoShowsTheStats(t *testing.T) {
	c := newClient(t, store.Options{})
	c.expect("HSET h a 1 b 2 | HGET h a | HGET h c | HEXPIRE h 9 FIELDS 1 a | SET s 1 EX 9 | INFO keyspace", "# Keyspace\r\ndb0:keys=2,expires=1,avg_ttl=0\r\n")
	assert.Contains(t, c.do("INFO").Text, "keyspace_hits:1\r\nkeyspace_misses:1\r\n")
}

func TestInfoCountsKeysApartFromFields(t *testing.T) {
	c := newClient(t, store.Options{MaxBytes: 500_000, Eviction: store.EvictSoonest})
	c.expect("HSETEX h PX 1 FIELDS 2 a 1 b 2 | SET s 1 PX 1", "OK")
	c.clock.passed.Add(1)
	c.store.Sweep()
	c.expect("HSETEX h EX 1 FIELDS 2 a 1 b 2", "1")
	for i := range 60 {
		c.Do([]string{"SET", fmt.Sprint(i), strings.Repeat("x", 10_000), "EX", "9"})
	}
	evicted := 61 - c.store.Stats().Keys
	assert.Contains(t, c.do("INFO").Text, fmt.Sprintf("expired_subkeys:2\r\nexpired_keys:1\r\nevicted_keys:%d\r\n", evicted))
	assert.Equal(t, evicted+1, c.store.Stats().Evicted)
}
