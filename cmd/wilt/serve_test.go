package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// connect reads the address that a server logs, and returns a client for it.
func connect(t *testing.T, log *bufio.Reader, password string) *redis.Client {
	line := readLine(t, log)
	_, addr, found := strings.Cut(line, "addr=")
	require.True(t, found, line)
	client := redis.NewClient(&redis.Options{Addr: addr, Password: password})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestServeRunsOnAMockClockAndSavesWhenItEnds(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, stop := context.WithCancel(t.Context())
	log, logWriter := io.Pipe()
	status := make(chan int)
	go func() {
		status <- run(ctx, strings.Fields("serve --addr 127.0.0.1:0 --clock mock --no-sweep --file db"), console{err: logWriter})
	}()
	client := connect(t, bufio.NewReader(log), "")
	require.NoError(t, client.Set(ctx, "brief", "v", time.Hour).Err())
	require.NoError(t, client.Set(ctx, "lasting", "v", 0).Err())
	require.NoError(t, client.Do(ctx, "ADVANCE", "1h").Err())
	assert.Equal(t, []string{"lasting"}, client.Keys(ctx, "*").Val())
	stop()
	assert.Zero(t, <-status)
	assert.Equal(t, outcome{out: "1) \"lasting\"\n"}, wilt(t, "KEYS *", "--file", "db"))
}

func TestServeSavesPeriodically(t *testing.T) {
	t.Chdir(t.TempDir())
	p := start(t, "serve", "--addr", "127.0.0.1:0", "--file", "db", "--save-every", "1ms")
	require.NoError(t, connect(t, p.err, "").Set(t.Context(), "k", "precious", 0).Err())
	require.Eventually(t, func() bool {
		saved, _ := os.ReadFile("db")
		return strings.Contains(string(saved), "precious")
	}, time.Minute, time.Millisecond)

	// With a save every millisecond, this most likely lands in one.
	require.NoError(t, p.Process.Kill())
	p.end(t)
	assert.Equal(t, outcome{out: "\"precious\"\n"}, wilt(t, "GET k", "--file", "db"))
}

func TestServeAsksForThePassword(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(passwordVariable, "from the environment")
	require.NoError(t, os.WriteFile("secret", []byte("\ufefffrom a file\r\n\r\n"), 0o600))
	for password, flags := range map[string]string{"from the environment": "", "from a file": "--password-file secret"} {
		client := connect(t, start(t, strings.Fields("serve --addr 127.0.0.1:0 "+flags)...).err, password)
		require.NoError(t, client.Ping(t.Context()).Err())
		stranger := redis.NewClient(&redis.Options{Addr: client.Options().Addr})
		require.ErrorContains(t, stranger.Ping(t.Context()).Err(), "NOAUTH")
		require.NoError(t, stranger.Close())
	}
}

func TestPasswordFileMustHaveOneLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for content, want := range map[string]string{"\n": "is empty", "a\nb": "more than one line", strings.Repeat("x", 513): "longer than"} {
		require.NoError(t, os.WriteFile("secret", []byte(content), 0o600))
		_, err := readPassword("secret")
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyLoopbackIsServedWithoutAPassword(t *testing.T) {
	for addr, loopback := range map[string]bool{"127.0.0.1:0": true, "[::1]:0": true, ":0": false, "0.0.0.0:0": false, "[::]:0": false} {
		_, err := listenAddress(addr, "")
		assert.Equal(t, loopback, err == nil, addr)
		_, err = listenAddress(addr, "password")
		assert.NoError(t, err, addr)
	}
}
