package remote_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

// sampleTotals is what [sample] holds.
var sampleTotals = transfer.Totals{Keys: 606, Fields: 300*3 + 1500 + 2}

// sample returns a store with every shape of key, and no two deadlines alike.
func sample(t *testing.T) *store.Store {
	src := embedded(t)
	s, long := scene{src, t}, strings.Repeat("\x00\r\n", 100_000)
	next := early
	when := func(i int) expiry.When {
		if next += 7; i%3 == 0 {
			return never
		}
		return at(next)
	}
	hash := func(key string, fields, i int) {
		for j := range fields {
			s.ok(s.HSet(key, "f"+strconv.Itoa(j), strconv.Itoa(j), when(j)))
			if j == fields/2 { // so that some fields would outlive the key
				s.ok(s.Expire(key, when(i), expiry.Always))
			}
		}
	}
	for i := range 300 {
		s.ok(s.Set("string:"+strconv.Itoa(i), strconv.Itoa(i), when(i)))
		hash("hash:"+strconv.Itoa(i), 3, i)
	}
	hash("huge", 1500, 1)
	s.ok(s.Set("", "", never))
	s.ok(s.Set("long\xff", long, at(late)))
	s.ok(s.Set("last", "", at(lastKey)))
	s.ok(s.HSet("last hash", "", "", at(lastField)))
	s.ok(s.Expire("last hash", at(lastKey-1), expiry.Always))
	s.ok(s.HSet("long hash", long, long, at(late)))
	return src
}

// clutter puts in the way of a [sample] what it has to replace.
func clutter(s scene) {
	s.ok(s.HSet("string:0", "stale", "", never))
	s.ok(s.Set("hash:1", "stale", never))
	for _, key := range []string{"hash:0", "huge"} {
		s.ok(s.HMSet(key, at(late), pairs("f0", "stale", "stale", "")...))
		s.ok(s.Expire(key, at(late), expiry.Always))
	}
}

// contents describes each key of a store, with all its deadlines.
func contents(s scene) map[string]string {
	keys, err := s.Keys("*")
	s.ok(err)
	all := map[string]string{}
	for _, key := range keys {
		if value, ttl, err := s.GetWithTTL(key); err == nil {
			all[key] = show(value, ttl)
			continue
		}
		names, err := sorted(s.HKeys(key))
		s.ok(err)
		items, err := s.HMGet(key, names...)
		s.ok(err)
		ttl, err := s.TTL(key)
		s.ok(err)
		all[key] = show(names, items, ttl)
	}
	return all
}

func assertSameContents(t *testing.T, want, got store.Commands, after ...any) {
	t.Helper()
	wanted, found := contents(scene{want, t}), contents(scene{got, t})
	assert.Equal(t, len(wanted), len(found), "keys %v", after)
	for key, text := range wanted {
		require.True(t, text == found[key], "key %q:\n%.300q\n%.300q\n%v", key, text, found[key], after)
	}
}

func TestCopyThereAndBack(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, there store.Commands) {
		s, src, back := scene{there, t}, sample(t), embedded(t)
		clutter(s)
		s.is(sampleTotals)(transfer.Copy(t.Context(), there, src, transfer.Options{}))
		assertSameContents(t, src, there)

		s.ok(transfer.Copy(t.Context(), there, there, transfer.Options{}))
		clutter(scene{back, t})
		s.is(sampleTotals)(transfer.Copy(t.Context(), back, there, transfer.Options{}))
		assertSameContents(t, src, back)
	})
}

// The source's clock is stopped in the past, as if the way took years.
func TestWhatExpiresOnTheWayIsDropped(t *testing.T) {
	t.Parallel()
	src, err := store.New(store.Options{Clock: clock.NewMock()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = src.Close() })
	soon := expiry.After(time.Second)
	_, many := numbered(1500)
	s := scene{src, t}
	s.ok(s.Set(a, "1", soon))
	s.ok(s.HMSet(b, never, many...))
	s.ok(s.Expire(b, soon, expiry.Always))
	s.ok(s.HMSet(c, soon, many...))
	s.ok(s.HMSet(h, soon, many...))
	s.ok(s.HSet(h, "f700", "v", never))
	s.ok(s.Expire(h, at(late), expiry.Always))

	eachStore(t, func(t *testing.T, dst store.Commands) {
		s := scene{dst, t}
		s.ok(transfer.Copy(t.Context(), dst, src, transfer.Options{}))
		assert.Equal(t, map[string]string{h: fmt.Sprint("[f700] [v@NoDeadline] ", late)}, contents(s))
	})
}

func export(t *testing.T, src *store.Store) []byte {
	var snapshot, commands bytes.Buffer
	require.NoError(t, src.Save(&snapshot))
	_, err := transfer.Export(t.Context(), &commands, &snapshot, transfer.Options{})
	require.NoError(t, err)
	return commands.Bytes()
}

func pipe(t *testing.T, server *redistest.Server, commands []byte) (string, error) {
	cmd := exec.CommandContext(t.Context(), redistest.Program(t, redistest.CLI), "-h", "127.0.0.1", "-p", strconv.Itoa(server.Port), "--pipe")
	cmd.Stdin = bytes.NewReader(commands)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestExportIntoRedisCLI(t *testing.T) {
	t.Parallel()
	src := sample(t)
	commands := export(t, src)
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			server := redistest.Start(t, program)
			dst := open(t, dial(t, server.Addr))
			clutter(scene{dst, t})
			out, err := pipe(t, server, commands)
			require.NoError(t, err, out)
			assert.Contains(t, out, "errors: 0,")
			assertSameContents(t, src, dst)
		})
	}
	t.Run("each master of a cluster", func(t *testing.T) {
		nodes := startCluster(t)
		for _, node := range nodes {
			out, err := pipe(t, node, commands)
			assert.Error(t, err)
			assert.Contains(t, out, "MOVED")
		}
		assertSameContents(t, src, open(t, redis.NewClusterClient(clusterOptions(nodes))))
	})
	t.Run("a server without field TTLs", func(t *testing.T) {
		server := redistest.Start(t, redistest.Redis, "--rename-command", "hpexpireat", "")
		_, err := pipe(t, server, commands)
		assert.Error(t, err)
		s := scene{open(t, dial(t, server.Addr)), t}
		s.is("[]")(s.Keys("*hash*"))
	})
}
