package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/errs"
)

// refusal is an error in Redis's words, code included.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusalf(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

const (
	errSyntax     = refusal("ERR syntax error")
	errNotInteger = refusal("ERR value is not an integer or out of range")
	errNotFloat   = refusal("ERR value is not a valid float")
	errNotFinite  = refusal("ERR increment would produce NaN or Infinity")
	errExecAbort  = refusal("EXECABORT Transaction discarded because of previous errors.")
)

// errArity is worded by failure, which knows the command's name.
var errArity = errors.New("wrong number of arguments")

// WrongArity returns the error for a command with too few or too many
// arguments. A subcommand is named as in "client|setname".
func WrongArity(name string) Reply {
	return Errorf("ERR wrong number of arguments for '%s' command", strings.ToLower(name))
}

// failure words an error of the named command.
func failure(name string, err error) Reply {
	var worded refusal
	switch {
	case errors.As(err, &worded):
		return Errorf("%s", worded)
	case errors.Is(err, errArity):
		return WrongArity(name)
	case errors.Is(err, store.ErrWrongType):
		return Errorf("WRONGTYPE Operation against a key holding the wrong kind of value")
	case errors.Is(err, store.ErrInvalidExpiry):
		return Errorf("ERR invalid expire time in '%s' command", strings.ToLower(name))
	case errors.Is(err, store.ErrNotInteger):
		return failure(name, errNotInteger)
	case errors.Is(err, store.ErrNotFloat):
		return failure(name, errNotFloat)
	case errors.Is(err, store.ErrOverflow):
		return Errorf("ERR increment or decrement would overflow")
	case errors.Is(err, store.ErrNotFound):
		return Errorf("ERR no such key")
	case errors.Is(err, store.ErrTooLarge):
		return Errorf("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	case errors.Is(err, store.ErrFull):
		return Errorf("OOM command not allowed when used memory > 'maxmemory'.")
	case errors.Is(err, store.ErrBacklog):
		return Errorf("OOM command not allowed when %v", err)
	case errors.Is(err, errs.ErrUnwritable):
		return Errorf("MISCONF %v", err)
	default:
		return Errorf("ERR %v", err)
	}
}

// isRefusal reports whether a write was refused for the store's state and not for its own
// fault. That must not cut a transaction or a script in two.
func isRefusal(err error) bool {
	return errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrBacklog) || errors.Is(err, errs.ErrUnwritable)
}

// maxQuoted is the most bytes of a client's text that an error repeats.
const maxQuoted = 128

func unknownCommand(name string, args []string) Reply {
	if reason := whyAbsent(name); reason != "" {
		return Errorf("ERR unknown command '%s': %s", name, reason)
	}
	if len(args) == 0 {
		return Errorf("ERR unknown command '%s'", excerpt(name, maxQuoted))
	}
	var quoted string
	for _, arg := range args {
		if len(quoted) >= maxQuoted {
			break
		}
		quoted += "'" + excerpt(arg, maxQuoted-len(quoted)) + "' "
	}
	return Errorf("ERR unknown command '%s', with args beginning with: %s", excerpt(name, maxQuoted), quoted)
}

// refusalEndingIn quotes all of arg but its last line breaks, which Redis drops.
func refusalEndingIn(text, arg string) error {
	return refusal(strings.TrimRight(text+excerpt(arg, len(arg)), "\r\n"))
}

// excerpt returns at most limit bytes of text, and stops at a zero byte as
// Redis does.
func excerpt(text string, limit int) string {
	text, _, _ = strings.Cut(text[:min(len(text), limit)], "\x00")
	return text
}
