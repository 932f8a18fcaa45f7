package remote_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

// listedRights is what the manual says that a user needs.
func listedRights(t *testing.T) []string {
	page, err := os.ReadFile("../../docs/outgrowing.md")
	require.NoError(t, err)
	return strings.Fields(strings.Join(regexp.MustCompile(`(?m)^\+.*`).FindAllString(string(page), -1), " "))
}

// grant gives the user "app" these rights and no others.
func grant(t *testing.T, admin *redis.Client, rights string) {
	t.Helper()
	require.NoError(t, admin.ACLSetUser(t.Context(), "app", strings.Fields("reset on >secret ~* "+rights)...).Err())
}

func dialAs(t *testing.T, server *redistest.Server, rights string) *redis.Client {
	grant(t, dial(t, server.Addr), rights)
	return redis.NewClient(&redis.Options{Addr: server.Addr, Username: "app", Password: "secret"})
}

func TestACounterIsNotLeftWithoutItsTTL(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		server := redistest.Start(t, program)
		s, admin := scene{open(t, dialAs(t, server, "+@all -time -hpexpire")), t}, dial(t, server.Addr)
		s.is(1)(s.IncrBy(a, 1, hour))
		assert.Positive(t, admin.TTL(t.Context(), a).Val())
		assert.ErrorContains(t, errOf(s.HIncrBy(h, "f", 1, hour)), "hpexpire")
		s.is(0)(s.Exists(h))
	})
}

// A user lacks each listed command in turn. Every call must then either answer
// as the embedded store does, or be refused and change nothing.
func TestARefusedCallChangesNothing(t *testing.T) {
	refused := regexp.MustCompile(`NOPERM|no permissions|ACL failure|can't run this command`)
	eachProgram(t, func(t *testing.T, program string) {
		server := redistest.Start(t, program)
		admin := dial(t, server.Addr)
		model, s, all := embedded(t), open(t, dialAs(t, server, "")), open(t, admin)
		c, listed := newCaller(oddWords[2:], "FlushAll"), strings.Join(listedRights(t), " ")
		for _, lacking := range strings.Fields("time type unlink set incrby get pexpireat pexpiretime persist " +
			"hget hmget hscan hset hsetex hdel hpexpireat hpexpiretime hpersist") {
			grant(t, admin, listed+" -"+lacking)
			for i := range 200 {
				calls, run := c.transaction()
				if i%4 != 0 {
					calls, run = calls[:1], calls[0].on
				}
				if got := run(s); refused.MatchString(got) {
					assertSameContents(t, model, all, lacking, calls)
				} else {
					require.Equal(t, run(model), got, "without %s, %v", lacking, calls)
				}
			}
		}
	})
}

func TestAUserWithAPatternOfKeys(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Redis)
	require.NoError(t, dial(t, server.Addr).Set(t.Context(), "theirs", "", 0).Err())
	backend := open(t, dialAs(t, server, "resetkeys ~mine:* ~exact "+strings.Join(listedRights(t), " ")))
	s := scene{backend, t}
	s.is("v")(backend.GetOrLoad(t.Context(), "mine:a", loader("v", nil)))
	s.is("[mine:a theirs]")(s.Keys("*"))

	s.ok(s.Set("exact", "v", never))
	s.is(1)(s.Del("exact"))
	assert.ErrorContains(t, errOf(backend.GetOrLoad(t.Context(), "exact", loader("v", nil))), "NOPERM")
}

func TestTheListedRightsAreEnough(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t)
	for _, node := range nodes {
		grant(t, dial(t, node.Addr), strings.Join(listedRights(t), " "))
	}
	opts := clusterOptions(nodes)
	opts.Username, opts.Password, opts.ReadOnly = "app", "secret", true
	s := open(t, redis.NewClusterClient(opts))
	conform(t, s)
	scene{s, t}.is("v")(s.HGetOrLoad(t.Context(), "loaded", "f", loader("v", nil)))
	scene{s, t}.ok(transfer.Copy(t.Context(), s, sample(t), transfer.Options{}))
	for _, node := range nodes {
		denials, err := dial(t, node.Addr).ACLLog(t.Context(), 100).Result()
		require.NoError(t, err)
		for _, denial := range denials {
			assert.Contains(t, denial.Object, "client", "go-redis does without the CLIENT commands, and only those")
		}
	}
}
