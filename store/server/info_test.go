package server_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// info returns INFO's fields, under names such as "Memory/maxmemory".
func (w *wire) info() map[string]string {
	fields, section := map[string]string{}, ""
	for line := range strings.SplitSeq(w.ask("INFO").text, "\r\n") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			require.NotContains(w.t, fields, section+"/"+name)
			fields[section+"/"+name] = value
		} else {
			section = strings.TrimPrefix(line, "# ")
		}
	}
	return fields
}

func TestInfoHasTheNamesAndFormsOfRedis(t *testing.T) {
	ours := dial(t, servertest.Start(t, server.Options{}).Addr)
	theirs := dial(t, redistest.Start(t, redistest.Redis).Addr)
	want := theirs.info()
	form := strings.NewReplacer("B", "", ".0K", "", ".0M", "")
	digits := regexp.MustCompile(`[0-9a-f]{40}|\d+`)
	var own []string
	for name, value := range ours.info() {
		if _, shared := want[name]; !shared {
			own = append(own, name)
		} else if name != "Server/os" {
			assert.Equal(t, form.Replace(digits.ReplaceAllString(want[name], "0")), form.Replace(digits.ReplaceAllString(value, "0")), name)
		}
	}
	assert.ElementsMatch(t, strings.Fields(`Server/server_name Stats/keys Stats/fields Stats/expired_lazily
		Stats/expired_by_sweeper Stats/sweep_lag_ms Stats/evicted Stats/events_dropped Stats/handler_panics
		Stats/events_waiting Stats/events_waiting_bytes Stats/loads Stats/load_failures Stats/refreshes`), own)
}

func TestInfoCountsClientsThatHaveLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect := newFixture(t, store.Options{MaxBytes: 3 << 19}, server.Options{MaxConns: 2}).onPipes()
		leaving, client := connect(), connect()
		require.Contains(t, connect().rest(), "max number of clients")
		leaving.expect("PING", "+PONG")
		require.NoError(t, leaving.Close())
		synctest.Wait()
		assert.Subset(t, client.info(), map[string]string{
			"Clients/connected_clients":        "1",
			"Memory/maxmemory_human":           "1.50M",
			"Stats/total_connections_received": "2",
			"Stats/rejected_connections":       "1",
			"Stats/total_commands_processed":   "1",
			"Stats/total_net_input_bytes":      fmt.Sprint(len("PING\r\n*1\r\n$4\r\nINFO\r\n")),
			"Stats/total_net_output_bytes":     fmt.Sprint(len("-ERR max number of clients reached\r\n+PONG\r\n")),
			"Cluster/cluster_enabled":          "0",
		})
	})
}

func TestClientInfoHasTheFiguresThatRedisPyNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newFixture(t, store.Options{}, server.Options{}).onPipes()()
		time.Sleep(time.Minute)
		client.send("PING\r\nCLIENT INFO\r\nQUIT\r\n")
		assert.Contains(t, client.rest(),
			" age=60 idle=0 db=0 sub=0 psub=0 multi=-1 qbuf=6 qbuf-free=16378 argv-mem=10 obl=7 oll=0 omem=0 tot-mem=32768 ")
	})
}

func TestAProgramAddsToInfo(t *testing.T) {
	section := func(name, field, value string) command.Section {
		return command.Section{Name: name, Fields: func() []store.Pair { return []store.Pair{{Name: field, Value: value}} }}
	}
	client := dial(t, servertest.Start(t, server.Options{
		Sections: []command.Section{section("Persistence", "aof_enabled", "1"), section("Mine", "a", "b")},
	}).Addr)
	assert.Subset(t, client.info(), map[string]string{"Persistence/aof_enabled": "1", "Persistence/loading": "0", "Mine/a": "b"})
}

func TestCommandDescribesCommandsAsRedisDoes(t *testing.T) {
	describe := func(addr string) map[string]*redis.CommandInfo {
		client := redis.NewClient(&redis.Options{Addr: addr})
		defer client.Close()
		commands, err := client.Command(t.Context()).Result()
		require.NoError(t, err)
		return commands
	}
	want := describe(redistest.Start(t, redistest.Redis).Addr)
	for name, got := range describe(servertest.Start(t, server.Options{}).Addr) {
		theirs := want[name]
		require.NotNil(t, theirs, name)
		assert.Equal(t, []int8{theirs.Arity, theirs.FirstKeyPos, theirs.LastKeyPos, theirs.StepCount},
			[]int8{got.Arity, got.FirstKeyPos, got.LastKeyPos, got.StepCount}, name)
		assert.ElementsMatch(t, regexp.MustCompile(`\b(write|readonly)\b`).FindAllString(fmt.Sprint(theirs.Flags), -1), got.Flags, name)
	}
}

func (w *wire) figure(name string) int {
	n, err := strconv.Atoi(w.info()[name])
	require.NoError(w.t, err, name)
	return n
}

func TestADurableStoreIsDescribedAndSavedWithNoWiring(t *testing.T) {
	s, err := durable.Open(t.TempDir(), durable.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	f := &fixture{t: t}
	f.Server, err = server.New(s.Store, server.Options{})
	require.NoError(t, err)
	client := dial(t, f.onTCP())

	client.expect("SET k v", "+OK")
	client.expect("SAVE", "+OK")
	client.expect("LASTSAVE", fmt.Sprint(":", s.DiskStats().LastCompaction.Unix()))
	client.expect("CONFIG GET appendonly", "*2 $10 appendonly $3 yes")
	assert.Subset(t, client.info(), map[string]string{
		"Persistence/aof_enabled": "1", "Persistence/rdb_saves": "1", "Persistence/unsynced_bytes": "0", "Persistence/loading": "0",
	})
}
