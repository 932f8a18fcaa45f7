package server_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store/command"
)

var (
	someKeys   = []string{"a", "b", "c", "", "k\r\n\xff"}
	someFields = []string{"f", "g", "h", "", "FIELDS"}
	someValues = []string{"v", "w", "", "0", "1", "-7", "010", "0.1", "1.5e3", "1e20", "inf", " 1", "9223372036854775807", "-9223372036854775808"}
	someSteps  = []string{
		"0", "1", "3", "-2", "100", "9223372036854775807", "-9223372036854775808",
		"0.2", "-1.5", "1e-20", "0x1p4", "inf", "-inf", "0.12345678901234567891",
	}
	someIndexes = []string{"0", "1", "2", "5", "-1", "-2", "-100", "-200", "9223372036854775807", "-9223372036854775808"}
	// operands has the choices for each word in a command's syntax.
	operands = map[string][]string{
		"key": someKeys, "newkey": someKeys, "source": someKeys, "destination": someKeys,
		"field": someFields, "value": someValues, "old": someValues, "message": someValues,
		"increment": someSteps, "decrement": someSteps, "min": someSteps, "max": someSteps,
		"unix-seconds":      {"0", "1", "4102444800", "4102444801", "70368744177", "70368744178", "9223372036854775", "9223372036854776"},
		"unix-milliseconds": {"1", "4102444800000", "4102444800499", "4102444800500", "70368744177663", "70368744177664", "9223372036854775807"},
		"pattern":           {"*", "?", "[a-b]", "[^f]", "k*", "", `\a`, "**", "*?", "[", "[]", "[g-f]*"},
		"count":             {"0", "1", "2", "-1", "-3", "100"},
		"start":             someIndexes, "end": someIndexes,
		"offset": {"0", "1", "4", "30", "-1", "536870912", "9223372036854775807"},
		"cursor": {"0"},
		"type":   {"string", "HASH", "list", "nope"},
	}
	// strays are the words that can land anywhere.
	strays = strings.Fields(`NX XX GT LT EX PX EXAT PXAT KEEPTTL PERSIST GET IFEQ IFNE FIELDS FNX FXX ENX SATURATE BYINT
		BYFLOAT LBOUND UBOUND MATCH COUNT TYPE NOVALUES WITHVALUES REPLACE DB SYNC nx fields junk a f
		0 1 2 -1 -0 +1 1.5 nan 2147483648 9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854776`)
)

// generator makes commands from their syntax, and spoils some of them.
type generator struct {
	*rand.Rand
	// ttl, in seconds, is the only one that the current command may have. It is
	// far from all earlier ones, so no reply depends on the millisecond.
	ttl int
}

func (g *generator) pick(choices []string) string { return choices[g.IntN(len(choices))] }

func (g *generator) command(spec command.Spec) []string {
	const hours, stride = 200_003, 7919 // primes, so no TTL comes twice
	g.ttl = ((g.ttl/3600+stride)%hours)*3600 + 1000
	for {
		words := strings.Fields(strings.NewReplacer("[", "[ ", "]", " ]").Replace(spec.Syntax))
		args := g.expand([]string{spec.Name}, words)
		for g.IntN(3) == 0 {
			args = g.spoil(args)
		}
		if g.isRepeatable(args) {
			return args
		}
	}
}

// expand appends one reading of a syntax, whose brackets do not nest but at the end.
func (g *generator) expand(args, words []string) []string {
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		switch word {
		case "[":
			end := slices.Index(words, "]")
			if slices.Contains(words[:end], "[") {
				end = len(words) - 1
			}
			args, words = g.optional(args, words[:end]), words[end+1:]
		case "numfields":
			list := g.expand(nil, words)
			width := slices.Index(words, "[")
			return append(append(args, strconv.Itoa(len(list)/width)), list...)
		case "numkeys":
			end := slices.Index(words, "]") + 1
			list := g.expand(nil, words[:end])
			args, words = append(append(args, strconv.Itoa(len(list)/2)), list...), words[end:]
		case "seconds":
			args = append(args, strconv.Itoa(g.ttl))
		case "milliseconds":
			args = append(args, strconv.Itoa(g.ttl)+"000")
		default:
			if word != strings.ToUpper(word) {
				word = g.pick(operands[word])
			}
			args = append(args, word)
		}
	}
	return args
}

func (g *generator) optional(args, words []string) []string {
	if repeated, ok := strings.CutSuffix(strings.Join(words, " "), "..."); ok {
		for range g.IntN(3) {
			args = g.expand(args, strings.Fields(repeated))
		}
	} else if g.IntN(2) == 0 {
		args = g.expand(args, strings.Fields(g.pick(strings.Split(repeated, "|"))))
	}
	return args
}

func (g *generator) spoil(args []string) []string {
	i := 1 + g.IntN(len(args))
	if i == len(args) {
		return append(args, g.pick(strays))
	}
	switch span := min(i+1+g.IntN(3), len(args)); g.IntN(5) {
	case 0:
		return slices.Delete(args, i, i+1)
	case 1:
		return slices.Insert(args, i, g.pick(strays))
	case 2:
		return slices.Concat(args, args[i:span])
	case 3:
		return slices.Concat(args[:i], args[span:], args[i:span])
	default:
		return slices.Replace(args, i, i+1, g.pick(strays))
	}
}

// isRepeatable reports whether two servers can be expected to agree on args.
func (g *generator) isRepeatable(args []string) bool {
	for i, arg := range args {
		role := args[max(i-1, 0)]
		if i == 2 && role != "EX" && role != "PX" {
			role = args[0]
		}
		n, err := strconv.ParseUint(strings.TrimLeft(arg, " +"), 10, 64)
		if err != nil || n == 0 {
			continue
		}
		overflows := n >= 1<<63-1
		switch role {
		case "SCAN", "HSCAN":
			return false // cursors are each server's own
		case "EX", "SETEX", "EXPIRE", "HEXPIRE":
			if n != uint64(g.ttl) && !overflows {
				return false
			}
		case "PX", "PSETEX", "PEXPIRE", "HPEXPIRE":
			if n != uint64(g.ttl)*1000 && !overflows {
				return false
			}
		}
	}
	if args[0] == "MSETEX" && hasPastDeadline(args) {
		return false // Redis stores the keys, and counts them until it sweeps
	}
	if args[0] == "HRANDFIELD" && len(args) > 2 {
		n, _ := strconv.ParseInt(args[2], 10, 64)
		return n > -1000 || n == -1<<63 // Redis would go on sending
	}
	return true
}

// hasPastDeadline reports whether a time option of args may be due already.
func hasPastDeadline(args []string) bool {
	for i, arg := range args[1:] {
		n, _ := strconv.ParseInt(arg, 10, 64)
		switch option := args[i]; {
		case option == "EXAT" && n < 4102444800, option == "PXAT" && n < 4102444800000, (option == "EX" || option == "PX") && n == 0:
			return true
		}
	}
	return false
}
