package lua_test

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/lua"
)

// racingClock is a second later each time that it is read.
type racingClock struct{ reads atomic.Int64 }

func (c *racingClock) Now() time.Time { return time.Unix(1_750_000_000+c.reads.Add(1), 0) }

func TestAScriptHasOneInstantOfTheStoresClock(t *testing.T) {
	newClient(t, store.Options{}, lua.Interpreter{}).expect("return redis.call('TIME')", "[1750000000 250000]")
	newClient(t, store.Options{Clock: &racingClock{}}, lua.Interpreter{}).expect(`local first = redis.call('TIME')[1]
		redis.call('SET', 'k', 'v', 'PX', 1)
		return {redis.call('PTTL', 'k'), redis.call('TIME')[1] - first}`, "[1 0]", "k")
}

func TestAScriptIsOneBatch(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	var batches []int
	defer engine.Of(c.store).Observe(change.All, func(batch []change.Record) { batches = append(batches, len(batch)) })()
	const script = "redis.call('INCR', 'a') redis.call('INCR', 'b') redis.call('INCR', 'c')"
	c.eval(script, "a", "b", "c")
	c.eval(script, "a")
	c.eval(script+" error('x')", "a", "b", "c")
	c.eval("return redis.call('GET', 'a')", "a")
	assert.Equal(t, []int{3, 3, 3}, batches)
}

func TestAnUndeclaredKeyRunsTheScriptAsIfOnce(t *testing.T) {
	var log strings.Builder
	c := newClient(t, store.Options{}, lua.Interpreter{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for i, stray := range []string{
		"redis.call('INCR', 'other')", "redis.pcall('INCR', 'other')", "pcall(redis.call, 'INCR', 'other')",
		"xpcall(function() redis.call('DBSIZE') end, type) redis.call('INCR', 'other')",
	} {
		c.expect("redis.log(redis.LOG_WARNING, 'ran', 1) redis.call('INCR', 'own') "+stray+" return redis.call('MGET', 'own', 'other')",
			fmt.Sprintf("[%d %[1]d]", i+1), "own")
		assert.Equal(t, i+1, strings.Count(log.String(), `text="ran 1"`))
	}

	// Were the second run to draw again, a script would stray only one time in four.
	for range 2000 {
		c.eval("if math.random(2) == 1 then redis.call('INCR', 'heads') end")
	}
	c.expect("return math.abs(redis.call('GET', 'heads') - 1000) < 250", "1")
}

// gate is a script that signals when it has its locks, and holds them until told.
type gate struct {
	lua.Interpreter
	entered, leave chan struct{}
}

func (g gate) Compile(source string) (command.Script, error) {
	script, err := g.Interpreter.Compile(source)
	return func(call *command.ScriptCall) (command.Reply, bool) {
		if len(call.Args) > 0 {
			close(g.entered)
			<-g.leave
		}
		return script(call)
	}, err
}

func TestScriptsOnDifferentKeysRunAtOnce(t *testing.T) {
	g := gate{lua.Interpreter{TimeLimit: time.Hour}, make(chan struct{}), make(chan struct{})}
	c := newClient(t, store.Options{}, g.Interpreter)
	c.table = command.NewTable(c.store, command.Host[struct{}]{Scripts: g})
	const script = "return redis.call('INCR', KEYS[1])"
	var running sync.WaitGroup
	running.Go(func() { c.other().do("EVAL", script, "1", "held", "wait") })
	<-g.entered
	// Some of these keys may share the held one's shard, but not all.
	finished := make(chan string, 20)
	for i := range cap(finished) {
		running.Go(func() { finished <- c.other().eval(script, fmt.Sprint(i)) })
	}
	assert.Equal(t, "1", <-finished)
	close(g.leave)
	running.Wait()
}

func TestHundredsOfScriptsKeepTheirInvariant(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	const move = `local from, to = 'account' .. ARGV[1], 'account' .. ARGV[2]
		redis.call('SET', from, (redis.call('GET', from) or 0) - 1)
		assert(pcall(redis.call, 'SET', to, (redis.call('GET', to) or 0) + 1))
		return cjson.encode{ARGV[1], ARGV[2]}`
	const total = "local n = 0 for i = 0, 6 do n = n + (redis.call('GET', 'account' .. i) or 0) end return n"
	var clients sync.WaitGroup
	for i := range 300 {
		clients.Go(func() {
			c := c.other()
			for j := range 10 {
				from, to := fmt.Sprint(i%7), fmt.Sprint(j%7)
				declared := []string{"account" + from, "account" + to}[:(i+j)%3]
				args := append(append([]string{"EVAL", move, fmt.Sprint(len(declared))}, declared...), from, to)
				assert.Equal(t, fmt.Sprintf(`["%s","%s"]`, from, to), c.do(args...))
			}
			c.expect(total, "0")
			c.do("SCRIPT", "FLUSH")
		})
	}
	clients.Wait()
}

func TestTheCapNeverCutsAScriptInHalf(t *testing.T) {
	const oom = "OOM command not allowed when used memory > 'maxmemory'."
	c := newClient(t, store.Options{MaxBytes: 100_000}, lua.Interpreter{})
	c.do("SET", "old", "token")
	const set, del = " redis.pcall('SET', 'new', ('x'):rep(2e5)) ", " redis.call('DEL', 'old') "
	for _, script := range []string{set + del, del + set, "pcall(function()" + del + set + "end)", strings.Replace(set, "pcall", "call", 1) + del} {
		assert.Contains(t, c.eval(script, "old", "new"), oom+" script: ", script)
		require.Equal(t, "token", c.do("GET", "old"), script)
	}
	// A script that writes nothing else hears of the refusal, as in Redis.
	c.expect("return {'caught', "+set+"}", "[caught "+oom+"]", "new")
	assert.Equal(t, "EXECABORT Transaction discarded because of: "+oom, c.exec([]string{"EVAL", set, "0"}, []string{"DEL", "old"}))
	assert.Equal(t, "token", c.do("GET", "old"))
	c.expect("return"+del, "1", "old")
}

func TestACommandOfAnotherTypeSaysSo(t *testing.T) {
	newClient(t, store.Options{}, lua.Interpreter{}).expect("return redis.pcall('zadd', 'k', 1, 'a')",
		"ERR Unknown Redis command called from script: wilt has strings and hashes, and no sorted sets")
}

func TestAPanicInACommandUndoesTheScript(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	c.table = command.NewTable(c.store, command.Host[struct{}]{
		Scripts:  lua.Interpreter{TimeLimit: time.Hour},
		Foretell: func(struct{}, string, []string) (command.Reply, bool) { panic("bug") },
	})
	c.other().requireUndone("pcall(redis.call, 'INFO')", "ERR internal error, and the script was undone: bug")
}

func TestAClosedStoreRefusesAScript(t *testing.T) {
	c := newClient(t, store.Options{}, lua.Interpreter{})
	require.NoError(t, c.store.Close())
	c.expect("return 1", "ERR store is closed")
}
