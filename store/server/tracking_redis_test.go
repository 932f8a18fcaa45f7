package server_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// transcript runs commands, which "|" or a new line separates, on connection A or
// the one that they name, as in "B: GET k". "@B" stands for B's id. For each it
// returns the reply, and what every connection was sent unasked.
func transcript(t *testing.T, addr, script string) (lines []string) {
	names, conns, ids := []string{"A", "B", "R"}, map[string]*wire{}, map[string]string{}
	for _, name := range names {
		conns[name] = dial(t, addr)
		ids[name] = conns[name].ask("CLIENT", "ID").text
	}
	for _, line := range strings.FieldsFunc(script, func(r rune) bool { return r == '|' || r == '\n' }) {
		name, text, named := strings.Cut(strings.TrimSpace(line), ": ")
		if !named {
			name, text = "A", name
		}
		args, err := command.Split(strings.NewReplacer("@A", ids["A"], "@R", ids["R"]).Replace(text))
		require.NoError(t, err)
		var heard []string
		reply := conns[name].ask(args...)
		for ; reply.kind == '>' && args[0] != "SUBSCRIBE"; reply = conns[name].node() {
			heard = append(heard, name+reply.String())
		}
		switch args[0] {
		case "HELLO":
			reply = node{}
		case "QUIT":
			conns[name].rest()
			require.NoError(t, conns[name].Close())
			names = slices.DeleteFunc(names, func(other string) bool { return other == name })
			require.Eventually(t, func() bool { return conns["B"].figure("Clients/connected_clients") == len(names) }, patience, 1e6)
		}
		for _, name := range slices.Concat(names, names) { // Redis broadcasts only after the first
			for n := conns[name].ask("PING"); n.kind == '>' || len(n.items) == 3; n = conns[name].node() {
				heard = append(heard, name+n.String())
			}
		}
		slices.Sort(heard)
		id := regexp.MustCompile(`(redirect"\[\] |GETREDIR |broken"\[\] ):"` + ids["R"] + `"`)
		lines = append(lines, id.ReplaceAllString(strings.Join(append([]string{text, reply.String()}, heard...), " "), "$1@R"))
	}
	return lines
}

func TestTrackingIsThatOfRedis(t *testing.T) {
	const script = `HELLO 3 | CLIENT TRACKINGINFO | CLIENT GETREDIR | CLIENT TRACKING | CLIENT TRACKING x | CLIENT TRACKING on x
		CLIENT TRACKING on REDIRECT | CLIENT TRACKING on REDIRECT x | CLIENT TRACKING on REDIRECT 9999 | CLIENT TRACKING x REDIRECT 0
		CLIENT TRACKING on REDIRECT @A REDIRECT @A | CLIENT TRACKING on PREFIX a | CLIENT TRACKING off PREFIX a | CLIENT TRACKING on PREFIX
		CLIENT TRACKING on BCAST OPTIN | CLIENT TRACKING on OPTIN OPTOUT | CLIENT TRACKING on BCAST OPTIN OPTOUT
		CLIENT TRACKING on BCAST PREFIX a PREFIX ab | CLIENT TRACKING on BCAST PREFIX ab PREFIX a | CLIENT TRACKING on BCAST PREFIX a PREFIX a
		CLIENT CACHING yes | CLIENT CACHING | CLIENT TRACKING on | CLIENT CACHING yes | CLIENT CACHING no | CLIENT CACHING x
		CLIENT TRACKING on BCAST | CLIENT TRACKING on optin noloop | CLIENT TRACKING on OPTOUT | CLIENT TRACKINGINFO | CLIENT GETREDIR
		CLIENT TRACKING off | CLIENT TRACKING on BCAST PREFIX b PREFIX aa | CLIENT TRACKING on | CLIENT TRACKING on BCAST PREFIX aa
		CLIENT TRACKING on BCAST PREFIX a | CLIENT TRACKING on BCAST PREFIX bb | CLIENT TRACKING on BCAST PREFIX d | CLIENT TRACKINGINFO
		B: MSET b2 1 b 1 a 1 c 1 b2 2 | B: SET aa 1 | SET dd 1 | B: DEL none | B: FLUSHALL | B: FLUSHALL
		CLIENT TRACKING off | CLIENT TRACKING on BCAST NOLOOP | CLIENT TRACKINGINFO | SET a 1 | B: SET a 2 | FLUSHALL | CLIENT TRACKING off

		CLIENT TRACKING on | MGET a b | MSET a 1 b 1 | B: SET a 2 | GET a | B: SETNX a 1 | B: EXPIRE a 100 | TTL a | B: RENAME a b
		HGET b f | B: DEL b | GETEX a | B: SET a 1 | TOUCH a | B: APPEND a 1 | MEMORY USAGE h | B: HSET h f 1 | KEYS none | B: SET none 1
		HTTL h FIELDS 1 f | B: HEXPIRE h 100 FIELDS 1 f | WATCH a | B: SET a 1 | UNWATCH | GET a | FLUSHALL | B: SET a 1
		EVAL "return redis.call('GET', 'a')" 0 | B: EVAL "redis.call('SET', 'a', 2)" 0 | EVAL "return 1" 1 a | B: SET a 1
		GET a | CLIENT TRACKING on NOLOOP | GET b | SET b 1 | EVAL "redis.call('SET', 'b', 2)" 0 | B: SET a 1
		GET a | RESET | B: SET a 1 | CLIENT TRACKINGINFO | CLIENT TRACKING on | GET a | B: SET a 1 | RESET

		R: SUBSCRIBE __redis__:invalidate | CLIENT TRACKING on REDIRECT @R | CLIENT GETREDIR | GET a | B: SET a 1 | B: FLUSHALL
		R: RESET | GET a | B: SET a 1 | R: HELLO 3 | HELLO 3 | GET a | SET a 1 | GET a | R: QUIT | B: SET a 1 | CLIENT TRACKINGINFO
		CONFIG GET tracking* | CONFIG SET tracking-table-max-keys x | CONFIG SET tracking-table-max-keys -1
		CONFIG SET tracking-table-max-keys 5 notify-keyspace-events Q | CONFIG GET tracking*`
	want := transcript(t, redistest.Start(t, redistest.Redis).Addr, script)
	got := transcript(t, servertest.Start(t, server.Options{}).Addr, script)
	for i := range want {
		assert.Equal(t, want[i], got[i], "command %d", i)
	}
}

func TestClientCachingChoosesTheReadsOfRedis(t *testing.T) {
	redis, srv := redistest.Start(t, redistest.Redis), servertest.Start(t, server.Options{})
	for _, script := range []string{
		"GET a | CHOOSE | GET b | GET c",
		"CHOOSE | CLIENT GETNAME | CLIENT TRACKINGINFO | GET a | CHOOSE | NOPE | GET b | CHOOSE | PING | GET c",
		"CHOOSE | MULTI | GET a | GET b | EXEC | GET c",
		"CHOOSE | MULTI | DISCARD | GET a",
		"MULTI | CLIENT CACHING yes | GET a | GET b | EXEC | GET c",
	} {
		for mode, choice := range map[string]string{"OPTIN": "yes", "OPTOUT": "no"} {
			run := func(addr string) (heard []string) {
				client := dial(t, addr).track(mode)
				defer client.Close()
				for line := range strings.SplitSeq(script, "|") {
					heard = append(heard, client.do(strings.Replace(line, "CHOOSE", "CLIENT CACHING "+choice, 1)))
				}
				dial(t, addr).do("MSET a 1 b 1 c 1")
				return append(heard, client.invalidated()...)
			}
			assert.Equal(t, run(redis.Addr), run(srv.Addr), "%s: %s", mode, script)
		}
	}
}
