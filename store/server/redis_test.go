package server_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// identity is the parts of HELLO's reply in which two servers must differ, and
// the reason that wilt adds to an error.
var identity = regexp.MustCompile(`(?s)\$6 server .* \$5 proto|\$2 id :\d+|\$7 modules .*|: wilt has .*`)

// requireSameReplies sends the commands, which "|" or a new line separates, to
// both servers. A leading "+" reads one more reply instead.
func requireSameReplies(t *testing.T, ours, theirs *wire, script string) {
	for _, line := range strings.FieldsFunc(script, func(r rune) bool { return r == '|' || r == '\n' }) {
		reply := func(w *wire) string {
			if strings.TrimSpace(line) != "+" {
				w.send(line + "\r\n")
			}
			return identity.ReplaceAllString(w.reply(), "")
		}
		assert.Equal(t, reply(theirs), reply(ours), line)
	}
	require.Equal(t, theirs.rest(), ours.rest())
}

func TestConnectionCommandsAnswerAsRedisDoes(t *testing.T) {
	redis := redistest.Start(t, redistest.Redis, "--databases", "1")
	srv := servertest.Start(t, server.Options{})
	for _, hello := range []string{"HELLO 2", "HELLO 3"} {
		requireSameReplies(t, dial(t, srv.Addr), dial(t, redis.Addr), hello+`
			HELLO | HELLO 4 | HELLO 1 | HELLO x | HELLO 2 AUTH a | HELLO 2 AUTH a x | HELLO 2 SETNAME | HELLO 2 FOO
			HELLO 2 SETNAME "a b" | HELLO 2 SETNAME n AUTH a x | CLIENT GETNAME | `+hello+` auth default x setname n | CLIENT GETNAME
			AUTH | AUTH x | AUTH default x | AUTH a b | AUTH a b c
			SELECT 0 | SELECT 1 | SELECT -1 | SELECT x | SELECT 00 | SELECT 99999999999 | SELECT
			CLIENT | client foo | CLIENT ID 1 | CLIENT HELP 1 | CLIENT SETNAME | CLIENT SETNAME "a\n" | CLIENT SETNAME é
			client setname ab | CLIENT GETNAME | CLIENT SETNAME "" | CLIENT GETNAME
			CLIENT SETINFO x y | CLIENT SETINFO lib-name "a b" | CLIENT SETINFO LIB-ver "a b" | CLIENT SETINFO lib-name x
			COMMAND COUNT 1 | COMMAND FOO | COMMAND INFO nope | COMMAND DOCS nope
			CONFIG | CONFIG GET | CONFIG GET save | CONFIG GET appendonly appendonl? | CONFIG GET MAXCLIENTS | CONFIG GET MAXCLIENT*
			CONFIG GET nope | CONFIG GET databases | CONFIG GET maxmemory | CONFIG GET timeout
			CONFIG SET a | CONFIG SET a b | CONFIG SET a b c | CONFIG SET databases 3
			CONFIG SET notify-keyspace-events x notify-keyspace-events x | CONFIG SET notify-keyspace-events x a b | CONFIG GET notify*
			CONFIG SET Notify-Keyspace-Events VITSEKexhh | CONFIG GET notify* | CONFIG SET notify-keyspace-events "" | CONFIG GET notify*
			CONFIG SET notify-keyspace-events KEAn | CONFIG GET notify* | CONFIG SET notify-keyspace-events VITScoandEKtexzhsl$ | CONFIG GET notify*
			CONFIG SET notify-keyspace-events Egx | CONFIG GET notify* | CONFIG SET notify-keyspace-events r | CONFIG SET notify-keyspace-events ""
			CONFIG GET maxmemory-policy | MEMORY HELP 1 | MULTI | MEMORY USAGE | MEMORY x | EXEC
			MULTI | CLIENT SETNAME q | CLIENT GETNAME | SELECT 0 | PUBLISH a b | EXEC
			MULTI | CLIENT FOO | EXEC | MULTI | CLIENT ID 3 | EXEC
			READONLY | READWRITE | READONLY x | CLUSTER SLOTS | CLUSTER
			PUBSUB | PUBSUB x | PUBSUB CHANNELS | PUBSUB channels a b | PUBSUB NUMSUB | PUBSUB NUMPAT x | MULTI | PUBSUB x | EXEC
			UNSUBSCRIBE | PUNSUBSCRIBE a | SUBSCRIBE | PUBLISH a b
			SUBSCRIBE a a b | + | + | PSUBSCRIBE a* | GET a | GET | NOPE | CLIENT GETNAME | CLIENT FOO | PING | PING a | PING a b
			PUNSUBSCRIBE | PUNSUBSCRIBE | UNSUBSCRIBE a c | + | UNSUBSCRIBE | GET a
			SUBSCRIBE a | RESET x | RESET | GET a | CLIENT GETNAME | PUBLISH a b
			HELLO 3 | SUBSCRIBE a | PSUBSCRIBE ? | PUBLISH a b | + | +
			PUBSUB CHANNELS | PUBSUB CHANNELS b* | PUBSUB NUMSUB a ? a | PUBSUB NUMPAT | HELLO 2 | GET a | RESET
			MULTI | RESET | EXEC | MULTI | QUIT x`)
	}
}

func TestThePasswordIsAskedForAsRedisDoes(t *testing.T) {
	redis := redistest.Start(t, redistest.Redis, "--requirepass", "pw")
	srv := servertest.Start(t, server.Options{Password: "pw"})
	requireSameReplies(t, dial(t, srv.Addr), dial(t, redis.Addr), `GET a | GET | NOPE | CLIENT FOO | CLIENT ID | PING | INFO
		HELLO | HELLO 3 | HELLO 3 AUTH default x | HELLO 3 AUTH other pw | AUTH "" | AUTH p | AUTH pww | AUTH PW | AUTH Default pw
		MULTI | EXEC | WATCH a | SUBSCRIBE a | CONFIG GET save | COMMAND | RESET
		AUTH pw | AUTH x | GET a | RESET | GET a | AUTH default pw | GET a | RESET
		HELLO 3 SETNAME a AUTH default pw | GET a | RESET | QUIT`)
}

func TestNotificationsAreThoseOfRedis(t *testing.T) {
	redis := redistest.Start(t, redistest.Redis, "--hz", "500")
	srv := servertest.Start(t, server.Options{})
	notifications := func(addr, flags, write string, pass func()) (messages []string) {
		client, subscriber := dial(t, addr), dial(t, addr)
		client.expect("CONFIG SET notify-keyspace-events "+flags, "+OK")
		subscriber.do("PSUBSCRIBE *")
		client.do(write)
		for deadline := time.Now().Add(patience); client.do("DBSIZE") != ":0"; pass() {
			require.True(t, time.Now().Before(deadline), "nothing expired")
		}
		client.do("PUBLISH end end")
		for message := ""; !strings.HasSuffix(message, " end"); {
			message = subscriber.reply()
			messages = append(messages, message)
		}
		return messages
	}
	for _, flags := range []string{"KExhSTIV", "Kx", "Eh", "Sh", "Th", "Ih", "Vh", "STIVx", "KEe", "xh", "KEA", "Egx", "K$", "En"} {
		for _, write := range []string{
			`SET s 1 PX 20`,
			`HSETEX h PX 20 FIELDS 1 f 1`,
			`HSETEX "a|\nb" PX 20 FIELDS 1 "c,\nd" 1`,
			`HSETEX "" PX 20 FIELDS 1 "" 1`,
		} {
			want := notifications(redis.Addr, flags, write, func() { time.Sleep(time.Millisecond) })
			got := notifications(srv.Addr, flags, write, func() { srv.Advance(time.Second) })
			assert.Equal(t, want, got, "%s: %s", flags, write)
		}
	}
}
