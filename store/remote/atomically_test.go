package remote_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
)

// In each case a transaction reads, another client acts, and the transaction
// writes. It must run again if, and only if, its answer would now differ.
func TestWhatConflicts(t *testing.T) {
	getField := func(tx scene) { _, _ = tx.HGet(h, "f1") }
	cases := map[string]struct {
		read, meddle func(scene)
		runs         int
	}{
		"a string":           {func(scene) {}, func(s scene) { s.ok(s.Set(a, "2", never)) }, 2},
		"a key's deadline":   {func(scene) {}, func(s scene) { s.ok(s.Expire(h, at(late), expiry.Always)) }, 2},
		"a key that comes":   {func(scene) {}, func(s scene) { s.ok(s.HSet(b, "f", "", never)) }, 2},
		"a field's value":    {getField, func(s scene) { s.ok(s.HSet(h, "f1", "new", keep)) }, 2},
		"a field's deadline": {getField, func(s scene) { s.ok(s.HPersist(h, "f1")) }, 2},
		"a field that goes":  {getField, func(s scene) { s.ok(s.HDel(h, "f1")) }, 2},
		"another field":      {getField, func(s scene) { s.ok(s.HMSet(h, never, pairs("f2", "", "g", "")...)) }, 1},
		"a field that comes": {func(tx scene) { tx.ok(tx.HExists(h, "g")) }, func(s scene) { s.ok(s.HSet(h, "g", "", never)) }, 2},
		"the count":          {func(tx scene) { tx.ok(tx.HLen(h)) }, func(s scene) { s.ok(s.HSet(h, "g", "", never)) }, 2},
		"the whole":          {func(tx scene) { tx.ok(tx.HKeys(h)) }, func(s scene) { s.ok(s.HSet(h, "g", "", never)) }, 2},
		"the soonest":        {func(tx scene) { tx.ok(tx.HSoonest(h, 1)) }, func(s scene) { s.ok(s.HSet(h, "f2", "2", at(early))) }, 2},
		"a change of type":   {getField, func(s scene) { s.ok(s.Set(h, "", never)) }, 2},
		"all the other fields": {getField, func(s scene) {
			names, _ := numbered(100)
			s.ok(s.HDel(h, append(names[2:], "f0")...))
		}, 2},
	}
	eachProgram(t, func(t *testing.T, program string) {
		s := scene{open(t, dial(t, startUnswept(t, program).Addr)), t}
		for name, test := range cases {
			for _, size := range []int{3, 100} {
				_, fields := numbered(size)
				s.ok(cmp.Or(s.FlushAll(), s.Set(a, "1", never), errOf(s.HMSet(h, at(middle), fields...))))
				runs := 0
				s.ok(s.atomically(func(tx scene) {
					test.read(tx)
					if runs++; runs == 1 {
						test.meddle(s)
					}
					tx.ok(tx.Set(c, strconv.Itoa(runs), never))
				}, a, b, c, h))
				assert.Equal(t, test.runs, runs, "%s, of %d fields", name, size)
				s.is(runs)(s.Get(c))
			}
		}
	})
}

// Nothing writes to the lease, and nothing sweeps it.
func TestALeaseThatExpiresMeanwhileIsNotRenewed(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		s := scene{open(t, dial(t, startUnswept(t, program).Addr)), t}
		s.ok(s.HSet(h, "other", "", never))
		for ttl, held := 20*time.Millisecond, false; !held; ttl *= 2 { // a slow machine needs longer
			s.ok(s.HSet(h, "job", "ada", expiry.After(ttl)))
			s.ok(s.atomically(func(tx scene) {
				if renewed, _ := tx.HSetIfEqual(h, "job", "ada", "ada", hour); renewed {
					held = true
					s.wait(ttl)
				}
			}, h))
			s.is(false)(s.HExists(h, "job"))
		}
	})
}

// Two fields of a large hash always add up to 1, but not as a first run sees them.
func TestARunOnInconsistentReadsDoesNotCount(t *testing.T) {
	t.Parallel()
	backend := open(t, dial(t, redistest.Start(t, redistest.Redis).Addr))
	s := scene{backend, t}
	for name, complain := range map[string]func() error{
		"returns": func() error { return nil },
		"fails":   func() error { return errChangedMind },
		"panics":  func() error { panic(errChangedMind) },
	} {
		for _, meddle := range []func(){
			func() { s.ok(s.HMSet(h, never, pairs("f0", "1", "f1", "0")...)) },
			func() { s.ok(s.Set(h, "", never)) },
		} {
			_, fields := numbered(100)
			s.ok(s.Del(h))
			s.ok(s.HMSet(h, never, fields...))
			runs := 0
			s.ok(backend.Atomically([]string{h}, func(tx store.Commands) error {
				first, _ := tx.HGet(h, "f0")
				if runs++; runs > 1 {
					return nil
				}
				meddle()
				second, _ := tx.HGet(h, "f1")
				require.NotContains(t, []string{"01", "10"}, first+second)
				return complain()
			}))
			assert.Equal(t, 2, runs, name)
		}
	}
}

func TestAFailedReadFailsTheTransaction(t *testing.T) {
	t.Parallel()
	var p proxy
	s := scene{open(t, redis.NewClient(&redis.Options{Addr: redistest.Start(t, redistest.Redis).Addr, Dialer: p.dial, MaxRetries: -1})), t}
	_, fields := numbered(100)
	s.ok(s.HMSet(h, never, fields...))
	s.fails(io.EOF)(s.atomically(func(tx scene) {
		p.loseReplies("f42", func() { tx.fails(io.EOF)(tx.HGet(h, "f42")) })
		tx.ok(tx.Set(a, "1", never))
	}, a, h))
	s.is(0)(s.Exists(a))
}

func TestATransactionGivesUp(t *testing.T) {
	t.Parallel()
	backend := open(t, dial(t, redistest.Start(t, redistest.Redis).Addr))
	s, runs := scene{backend, t}, 0
	hopeless := func(tx scene) {
		runs++
		s.ok(s.IncrBy(a, 1, never))
		tx.ok(tx.Set(b, "", never))
	}
	s.fails(store.ErrConflict)(s.atomically(hopeless, a, b))
	assert.Equal(t, 64, runs)

	ctx, cancel := context.WithCancel(t.Context())
	s.fails(context.Canceled)(scene{backend.Bind(ctx), t}.atomically(func(tx scene) {
		hopeless(tx)
		cancel()
	}, a, b))
	s.is(0)(s.Exists(b))
}

func TestATransactionReadsLittleOfALargeHash(t *testing.T) {
	t.Parallel()
	client := dial(t, redistest.Start(t, redistest.Redis).Addr)
	s := scene{open(t, client), t}
	_, many := numbered(20_000)
	long := strings.Repeat("x", 100_000)
	for _, fields := range [][]store.Pair{many, pairs("f1", "1", "f2", long, "f3", long, "f4", long)} {
		s.ok(s.Del(h))
		s.ok(s.HMSet(h, at(late), fields...))
		s.ok(client.ConfigResetStat(t.Context()).Err())
		s.ok(s.atomically(func(tx scene) {
			tx.is(2)(tx.HIncrBy(h, "f1", 1, never))
			tx.is(true)(tx.HSet(h, "g", "", at(early)))
			tx.is(len(fields) + 1)(tx.HLen(h))
		}, h))
		if len(fields) > 4 {
			s.ok(s.atomically(func(tx scene) { tx.is("[g f0]")(namesOf(tx.HSoonest(h, 2))) }, h))
		}
		assert.Less(t, figure(t, client, "stats", `total_net_output_bytes:`), 5000)
	}
}

// Five processes of forty goroutines move money between the fields of a large
// hash and a string, and read the total.
func TestTransactionsAreSerializableInACrowd(t *testing.T) {
	t.Parallel()
	addr := redistest.Start(t, redistest.Redis).Addr
	var processes [5]scene
	for i := range processes {
		processes[i] = scene{open(t, redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: patience})), t}
	}
	s := processes[0]
	_, fields := numbered(100)
	s.ok(s.HMSet(h, never, fields...))
	var moved atomic.Int64
	together(200, func(i int) {
		s, from := processes[i%len(processes)], fmt.Sprint("f", i%2)
		assert.NoError(t, s.atomically(func(tx scene) {
			_, _ = tx.HIncrBy(h, from, -1, never)
			_, _ = tx.IncrBy(a, 1, never)
		}, a, h))
		if moved.Add(1)%10 != 0 {
			return
		}
		var total int
		assert.NoError(t, s.atomically(func(tx scene) {
			text, _ := tx.Get(a)
			total, _ = strconv.Atoi(text)
			for _, field := range []string{"f0", "f1"} {
				text, _ = tx.HGet(h, field)
				n, _ := strconv.Atoi(text)
				total += n
			}
		}, a, h))
		assert.Equal(t, 1, total)
	})
	s.is(200)(s.Get(a))
}
