package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/stretchr/testify/assert"
)

func TestTheCapNeverCutsATransactionInHalf(t *testing.T) {
	const aborted = "EXECABORT Transaction discarded because of: OOM command not allowed when used memory > 'maxmemory'."
	token := strings.Repeat("x", 20_000)
	for _, eviction := range []store.Eviction{store.EvictNone, store.EvictSoonest} {
		c := newClient(t, store.Options{MaxBytes: 100_000, Eviction: eviction})
		c.expect("SET old token | HSET h f v", "1")
		for i, full := 0, false; !full; i++ {
			full = c.do(fmt.Sprintf("SET %d %s", i, token[:1000])).Kind == command.KindError
		}
		before := c.contents()
		for _, commands := range []string{
			"SET new $ | DEL old", "DEL old | SET new $", "HDEL h f | HSET h g $ | DBSIZE",
			"DEL old | MSET a $ b 1", "EXPIRE old 0 | APPEND 0 $", "FLUSHALL | SET new $$$$$$",
		} {
			c.expect("MULTI | "+strings.ReplaceAll(commands, "$", token)+" | EXEC", aborted)
			assert.Equal(t, before, c.contents(), commands)
		}
		c.expect("MULTI | GET old | DEL 0 1 2 3 4 | SET new token | EXEC", "[token 5 OK]")
	}
}

func TestWithoutAnInterpreterEvalSaysHowToGetOne(t *testing.T) {
	c := newClient(t, store.Options{})
	for _, line := range []string{"EVAL x 0", "evalsha_ro x 0", "SCRIPT LOAD x"} {
		assert.Regexp(t, `^ERR unknown command .* Scripts .*store/lua`, c.do(line).Text)
	}
}
