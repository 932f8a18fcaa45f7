package server_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/lua"
	"github.com/wilt/wilt/store/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newScriptTwins(t *testing.T, protocol uint64) *twins {
	redis := redistest.Start(t, redistest.Redis, "--databases", "1")
	f := newFixture(t, store.Options{}, server.Options{Scripts: lua.Interpreter{}})
	p := &twins{
		generator: &generator{Rand: rand.New(rand.NewPCG(*differentialSeed, protocol))},
		t:         t, ours: dial(t, f.onTCP()), theirs: dial(t, redis.Addr), succeeded: map[string]bool{},
	}
	p.both("HELLO", fmt.Sprint(protocol))
	return p
}

// Where the wording differs, as docs/scripts.md says: Redis names the variable in
// an error at run time, and has its own words for one of syntax.
var (
	namedVariable = regexp.MustCompile(`(?:local|global|field|upvalue|method) '[^']*' \((a \w+ value)\)`)
	syntaxProblem = regexp.MustCompile(`(compiling script \(new function\): user_script:\d+:).*`)
)

func unworded(n node) node {
	n.text = syntaxProblem.ReplaceAllString(namedVariable.ReplaceAllString(n.text, "$1"), "$1")
	n.text = identity.ReplaceAllString(n.text, "")
	for i, item := range n.items {
		n.items[i] = unworded(item)
	}
	return n
}

func (p *twins) same(args ...string) (reply node, same bool) {
	ours, theirs := p.both(args...)
	return theirs, assert.Equal(p.t, unworded(theirs).String(), unworded(ours).String(), strings.Join(args, " "))
}

func TestScriptsGetTheRepliesOfRedis(t *testing.T) {
	cases, err := os.ReadFile("testdata/scripts.txt")
	require.NoError(t, err)
	for _, protocol := range []uint64{2, 3} {
		p := newScriptTwins(t, protocol)
		for line := range strings.Lines(string(cases)) {
			if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "--") {
				continue
			}
			args := []string{"EVAL", line, "2", "a", "b", "3", "010"}
			if line[0] == '!' {
				args, err = command.Split(line[1:])
				require.NoError(t, err)
			}
			p.same(args...)
		}
	}
}

func TestGeneratedCommandsInScriptsGetTheRepliesOfRedis(t *testing.T) {
	for _, protocol := range []uint64{2, 3} {
		p := newScriptTwins(t, protocol)
		specs := slices.DeleteFunc(command.NewTable(newFixture(t, store.Options{}, server.Options{}).store, command.Host[struct{}]{}).Specs(), func(s command.Spec) bool {
			return s.Group == "transactions" || s.Group == "server" || strings.HasSuffix(s.Name, "SCAN") || s.Name == "MEMORY"
		})
		for range *differentialSteps / 12 {
			args := p.command(specs[p.IntN(len(specs))])
			script := fmt.Sprintf("redis.setresp(%d) return redis.%s(unpack(ARGV))", protocol, p.pick([]string{"call", "pcall"}))
			declared := someKeys[:p.IntN(len(someKeys)+1)]
			ours, theirs := p.both(slices.Concat([]string{p.pick([]string{"EVAL", "EVAL", "EVAL_RO"}), script, fmt.Sprint(len(declared))}, declared, args)...)
			p.compare(args[0], ours, theirs)
			for _, key := range someKeys {
				p.inspect(key)
			}
		}
	}
}

func TestGeneratedLuaGetsTheRepliesOfRedis(t *testing.T) {
	for name, generate := range map[string]func(*luaGenerator) string{
		"programs": (*luaGenerator).program,
		"patterns": (*luaGenerator).patternCall,
		"formats":  (*luaGenerator).formatCall,
		"tables":   (*luaGenerator).tableCalls,
		"JSON":     (*luaGenerator).jsonCall,
	} {
		t.Run(name, func(t *testing.T) {
			p, ran := newScriptTwins(t, 2), 0
			scripts := *differentialSteps / 25
			for range scripts {
				reply, same := p.same("EVAL", generate(&luaGenerator{generator: p.generator}), "0")
				require.True(t, same)
				if reply.kind != '-' {
					ran++
				}
			}
			assert.Greater(t, ran, scripts/5, "too few scripts ran to their end")
		})
	}
}
