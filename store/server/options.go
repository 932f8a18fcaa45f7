package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server/internal/resp"
)

// Options configures a [Server]. The zero value works. A limit of zero stands
// for its default, and a negative one is refused.
type Options struct {
	// Password, if not empty, must be given with AUTH or HELLO before any other
	// command. It has at most 16 KiB. Without one, only clients on loopback, a
	// Unix socket or a net.Pipe are served.
	Password string
	// User is the one name that goes with Password. The default is "default",
	// which is what a client means when it gives no name.
	User string
	// Unprotected serves clients from any address although there is no Password.
	// It is for a listener that checks them itself, as by TLS client certificates.
	Unprotected bool
	// ReadOnly refuses the clients' writes, in scripts too. The program can still write.
	ReadOnly bool
	// Cluster makes the server answer as a Redis Cluster of one node, so that
	// cluster clients can use it. The keys of a command or a transaction must then
	// share a slot.
	Cluster bool
	// NotifyKeyspaceEvents is the first value of notify-keyspace-events, which
	// CONFIG SET can change: "KEA" publishes every change, and "Ex" the keys
	// that expire.
	NotifyKeyspaceEvents string
	// Rows are further commands, which may run for several clients at once. One
	// with the name of another replaces it.
	Rows []command.Row[struct{}]
	// Sections are further parts of INFO. A field with the name of another in
	// its section replaces it.
	Sections []command.Section
	// Scripts, if not nil, adds EVAL and its kin. Package
	// [github.com/wilt/wilt/store/lua] has the interpreter.
	Scripts command.Interpreter
	// Logger hears of panics, dropped and denied clients, and failures to accept.
	// Nil stands for slog.Default().
	Logger *slog.Logger

	// MaxConns is the most clients at a time; the default is 10,000.
	MaxConns int
	// MaxArgs is the most arguments in a command, its name included; the
	// default is 1,048,576.
	MaxArgs int
	// MaxBulkBytes is the longest argument; the default is 64 MiB.
	MaxBulkBytes int
	// MaxCommandBytes is the most bytes in all the arguments of a command; the
	// default is 256 MiB.
	MaxCommandBytes int
	// MaxInlineBytes is the longest inline command; the default is 64 KiB.
	MaxInlineBytes int
	// MaxBacklogBytes bounds what waits for a client to read it; the default is
	// 64 MiB. At that many bytes of replies, the client's next command waits.
	// At as many again of published messages, the client is dropped.
	MaxBacklogBytes int
	// MaxTotalBacklogBytes bounds the replies and messages that wait for all
	// clients together; the default is 1 GiB, or four times MaxBacklogBytes if
	// that is more. From half of it on, a client with unread replies waits as at
	// MaxBacklogBytes. Past it, the client that holds most is dropped, and a
	// transaction that it has begun still completes.
	MaxTotalBacklogBytes int
	// WriteTimeout is how long a client may leave its replies unread before it
	// is dropped; the default is 30 seconds. It starts again with each 16 KiB
	// that the connection takes.
	WriteTimeout time.Duration
}

// What a client may cost before it has given the password.
const (
	strangerArgs         = 10
	strangerBytes        = 16 << 10
	strangerBacklogBytes = 64 << 10
	strangerTimeout      = 30 * time.Second
)

func (o Options) withDefaults() (Options, error) {
	if min(o.MaxConns, o.MaxArgs, o.MaxBulkBytes, o.MaxCommandBytes, o.MaxInlineBytes, o.MaxBacklogBytes, o.MaxTotalBacklogBytes) < 0 || o.WriteTimeout < 0 {
		return o, fmt.Errorf("%w: a limit is negative", store.ErrInvalidArgument)
	}
	o.User = cmp.Or(o.User, defaultUser)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.MaxConns = cmp.Or(o.MaxConns, 10_000)
	o.MaxArgs = cmp.Or(o.MaxArgs, 1<<20)
	o.MaxBulkBytes = cmp.Or(o.MaxBulkBytes, 64<<20)
	o.MaxCommandBytes = cmp.Or(o.MaxCommandBytes, 256<<20)
	o.MaxInlineBytes = cmp.Or(o.MaxInlineBytes, 64<<10)
	o.MaxBacklogBytes = cmp.Or(o.MaxBacklogBytes, 64<<20)
	o.MaxTotalBacklogBytes = cmp.Or(o.MaxTotalBacklogBytes, max(1<<30, min(o.MaxBacklogBytes, math.MaxInt/4)*4))
	o.WriteTimeout = cmp.Or(o.WriteTimeout, 30*time.Second)
	switch longest := o.readLimits(false).BulkBytes; {
	case len(o.Password) > longest:
		return o, fmt.Errorf("%w: the password is longer than %d bytes", store.ErrInvalidArgument, longest)
	case o.User == defaultUser:
	case o.Password == "":
		return o, fmt.Errorf("%w: the user %q has no password", store.ErrInvalidArgument, o.User)
	case len(o.User) > longest || !isLabel(o.User):
		return o, fmt.Errorf("%w: a user name is at most %d printable ASCII characters, with no space", store.ErrInvalidArgument, longest)
	}
	return o, nil
}

func (o *Options) readLimits(authenticated bool) resp.Limits {
	limits := resp.Limits{
		Args:         o.MaxArgs,
		BulkBytes:    o.MaxBulkBytes,
		CommandBytes: o.MaxCommandBytes,
		InlineBytes:  o.MaxInlineBytes,
	}
	if !authenticated {
		limits.Args = min(limits.Args, strangerArgs)
		limits.BulkBytes = min(limits.BulkBytes, strangerBytes)
		limits.InlineBytes = min(limits.InlineBytes, strangerBytes)
	}
	return limits
}

func (o *Options) backlogLimit(authenticated bool) int {
	if !authenticated {
		return min(o.MaxBacklogBytes, strangerBacklogBytes)
	}
	return o.MaxBacklogBytes
}
