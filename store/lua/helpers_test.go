package lua_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/lua"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// The replies are held against Redis's by the tests of package server. These are
// for what Redis does not do.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type client struct {
	*command.Session[struct{}]
	t     testing.TB
	table *command.Table[struct{}]
	store *store.Store
}

// newClient gives scripts all the time they need, unless in says otherwise.
func newClient(t testing.TB, opts store.Options, in lua.Interpreter) *client {
	if in.TimeLimit == 0 {
		in.TimeLimit = time.Hour
	}
	if opts.Clock == nil {
		mock := clock.NewMock()
		mock.Set(time.UnixMilli(1_750_000_000_250))
		opts.Clock = mock
	}
	opts.ManualSweep = true
	s, err := store.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	table := command.NewTable(s, command.Host[struct{}]{Scripts: in})
	return &client{table.NewSession(struct{}{}), t, table, s}
}

// other returns another client of the same store.
func (c client) other() *client {
	c.Session = c.table.NewSession(struct{}{})
	return &c
}

func (c *client) do(args ...string) string { return show(c.Do(args)) }

func (c *client) eval(script string, keys ...string) string {
	return c.do(append([]string{"EVAL", script, fmt.Sprint(len(keys))}, keys...)...)
}

func (c *client) expect(script, want string, keys ...string) {
	c.t.Helper()
	assert.Equal(c.t, want, c.eval(script, keys...), script)
}

// exec runs commands as one transaction.
func (c *client) exec(commands ...[]string) string {
	c.do("MULTI")
	for _, args := range commands {
		c.do(args...)
	}
	return c.do("EXEC")
}

func show(r command.Reply) string {
	switch r.Kind {
	case command.KindNull, command.KindNullArray:
		return "nil"
	case command.KindInteger:
		return fmt.Sprint(r.Int)
	case command.KindArray:
		items := make([]string, len(r.Items))
		for i, item := range r.Items {
			items[i] = show(item)
		}
		return fmt.Sprint(items)
	default:
		return r.Text
	}
}
