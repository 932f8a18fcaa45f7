package server_test

import (
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/lua"
	"github.com/wilt/wilt/store/server"
	"github.com/stretchr/testify/assert"
)

func TestAScriptPublishesOnceAndOnlyIfItIsCommitted(t *testing.T) {
	addr := newFixture(t, store.Options{MaxBytes: 100_000}, server.Options{Scripts: lua.Interpreter{MaxMemoryBytes: 1 << 22}}).onTCP()
	client, subscriber := dial(t, addr), dial(t, addr)
	subscriber.do("SUBSCRIBE c")
	client.expect(`EVAL "local n = redis.call('PUBLISH', 'c', 'repeated') redis.call('GET', 'undeclared') return n" 0`, ":1")
	assert.Contains(t, client.do(`EVAL "redis.call('PUBLISH', 'c', 'failed') error('x')" 0`), "-ERR user_script:1: x")
	assert.Contains(t, client.do(`EVAL "redis.call('PUBLISH', 'c', 'stopped') string.rep('x', 1e8)" 0`), "undone")
	assert.Contains(t, client.do(`EVAL "redis.call('PUBLISH', 'c', 'full') redis.pcall('SET', 'k', ('x'):rep(2e5))" 1 k`), "-OOM")
	for _, line := range []string{"MULTI", "PUBLISH c 1", `EVAL "redis.call('PUBLISH', 'c', 2) redis.call('DBSIZE')" 0`, "PUBLISH c 3"} {
		client.do(line)
	}
	client.expect("EXEC", "*3 :1 $-1 :1")
	for _, want := range []string{"$8 repeated", "$6 failed", "$1 1", "$1 2", "$1 3"} {
		assert.Equal(t, "*3 $7 message $1 c "+want, subscriber.reply())
	}

	subscriber.do("PSUBSCRIBE ?")
	client.expect(`EVAL "return {redis.call('PUBLISH', 'c', ''), redis.call('PUBLISH', 'd', ''), redis.call('PUBLISH', 'ee', '')}" 0`, "*3 :2 :1 :0")
}
