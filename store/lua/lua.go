package lua

import (
	"log/slog"
	"time"

	"github.com/wilt/wilt/store/command"
)

// Interpreter is a [command.Interpreter] for Lua. The zero value works, and a
// limit that is not positive stands for its default.
type Interpreter struct {
	// TimeLimit is how long a script may run, in real time whatever the store's
	// clock says; the default is 5 seconds. Calls on its keys wait meanwhile.
	TimeLimit time.Duration
	// MaxMemoryBytes is about how much a script may hold at once, and how large its
	// reply may be; the default is 256 MiB.
	MaxMemoryBytes int
	// Logger hears of redis.log. Nil stands for slog.Default().
	Logger *slog.Logger
}

// Compile implements [command.Interpreter].
func (in Interpreter) Compile(source string) (command.Script, error) {
	if in.TimeLimit <= 0 {
		in.TimeLimit = 5 * time.Second
	}
	if in.MaxMemoryBytes <= 0 {
		in.MaxMemoryBytes = 256 << 20
	}
	code, err := compile(source, "user_script")
	if err != nil {
		return nil, err
	}
	return func(call *command.ScriptCall) (command.Reply, bool) {
		m := machines.Get().(*machine)
		defer m.release()
		return m.run(&in, code, call)
	}, nil
}
