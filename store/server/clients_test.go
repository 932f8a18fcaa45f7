package server_test

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/require"
)

const fieldChannel = "__subkeyevent@0__:hexpired"

func startForClient(t *testing.T) (context.Context, *servertest.Server) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx, servertest.Start(t, server.Options{Password: "pw", NotifyKeyspaceEvents: "Th"})
}

func TestGoRedis(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			ctx, srv := startForClient(t)
			client := redis.NewClient(&redis.Options{Addr: srv.Addr, Password: "pw", Protocol: protocol, ClientName: "app"})
			defer client.Close()

			info, err := client.ClientInfo(ctx).Result()
			require.NoError(t, err)
			require.Equal(t, "app", info.Name)
			require.Equal(t, protocol, info.Resp)
			require.Equal(t, client.ClientID(ctx).Val(), info.ID)
			require.Contains(t, info.LibName, "go-redis")
			require.Equal(t, "8.8.0", client.InfoMap(ctx).Item("Server", "redis_version"))

			commands, err := client.Command(ctx).Result()
			require.NoError(t, err)
			require.True(t, commands["hget"].ReadOnly)
			require.False(t, commands["hsetex"].ReadOnly)
			require.EqualValues(t, 2, commands["mset"].StepCount)
			require.Len(t, client.CommandList(ctx, nil).Val(), len(commands))
			require.EqualValues(t, len(commands), client.Do(ctx, "COMMAND", "COUNT").Val())

			_, err = client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
				tx.HSet(ctx, "h", "a", "1", "b", "2")
				tx.HExpire(ctx, "h", time.Minute, "a")
				return nil
			})
			require.NoError(t, err)
			require.Equal(t, []int64{60, -1, -2}, client.HTTL(ctx, "h", "a", "b", "c").Val())

			subscription := client.Subscribe(ctx, fieldChannel)
			defer subscription.Close()
			_, err = subscription.Receive(ctx)
			require.NoError(t, err)

			err = client.Watch(ctx, func(tx *redis.Tx) error {
				srv.Advance(time.Minute)
				_, err := tx.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.Del(ctx, "h").Err() })
				return err
			}, "h")
			require.ErrorIs(t, err, redis.TxFailedErr)
			require.Equal(t, map[string]string{"b": "2"}, client.HGetAll(ctx, "h").Val())
			require.ErrorIs(t, client.HGet(ctx, "h", "a").Err(), redis.Nil)

			message, err := subscription.ReceiveMessage(ctx)
			require.NoError(t, err)
			require.Equal(t, "1:h|1:a", message.Payload)
		})
	}
}

func TestRedisCLI(t *testing.T) {
	program := redistest.Program(t, redistest.CLI)
	for _, protocol := range []string{"-2", "-3"} {
		ctx, srv := startForClient(t)
		cli := func(args ...string) *exec.Cmd {
			return exec.CommandContext(ctx, program, append([]string{protocol, "--no-auth-warning", "-u", "redis://default:pw@" + srv.Addr}, args...)...)
		}
		run := func(input string, args ...string) string {
			cmd := cli(args...)
			cmd.Stdin = strings.NewReader(input)
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", output)
			return string(output)
		}
		require.Equal(t, "OK\nQUEUED\nQUEUED\n1) (integer) 1\n2) 1) (integer) 60\n",
			run("MULTI\nHSETEX h EX 60 FIELDS 1 a 1\nHTTL h FIELDS 1 a\nEXEC\n", "--no-raw"))
		require.Contains(t, run(strings.Repeat("INCR n\r\n", 1000), "--pipe"), "errors: 0, replies: 1000")
		require.Equal(t, "n\n", run("", "--scan", "--pattern", "n*"))
		require.Regexp(t, `Biggest +hash found "h" has [1-9]\d+ bytes`, run("", "--memkeys"))
		require.Contains(t, run("HELP HGET\n"), "key field")
		require.Contains(t, run("", "CLIENT", "HELP"), "CLIENT SETNAME name\n")

		subscriber := cli("SUBSCRIBE", fieldChannel)
		output, err := subscriber.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, subscriber.Start())
		t.Cleanup(func() { _ = subscriber.Wait() }) // the test's context has killed it
		lines := bufio.NewScanner(output)
		expect := func(want ...string) {
			for _, line := range want {
				require.True(t, lines.Scan())
				require.Equal(t, line, lines.Text())
			}
		}
		expect("subscribe", fieldChannel, "1")
		srv.Advance(time.Minute)
		expect("message", fieldChannel, "1:h|1:a")
	}
}
