package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http/httptest"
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
	require.NoError(t, os.WriteFile("secret", []byte("\ufefffrom a file\r\n \r\n"), 0o600))
	for password, flags := range map[string]string{"from the environment": "", "from a file": "--password-file secret"} {
		client := connect(t, start(t, strings.Fields("serve --addr 127.0.0.1:0 "+flags)...).err, password)
		require.NoError(t, client.Ping(t.Context()).Err())
		stranger := redis.NewClient(&redis.Options{Addr: client.Options().Addr})
		require.ErrorContains(t, stranger.Ping(t.Context()).Err(), "NOAUTH")
		require.NoError(t, stranger.Close())
	}
}

func TestAPasswordIsOneLineWithNoStraySpace(t *testing.T) {
	t.Chdir(t.TempDir())
	for content, want := range map[string]string{
		"\n": "is empty", " \n\t\n": "only spaces", "a\nb": "more than one line", strings.Repeat("x", 513): "longer than",
		"pw \n": "with a space", "\tpw": "with a space", "pw\u00a0": "with a space",
	} {
		require.NoError(t, os.WriteFile("secret", []byte(content), 0o600))
		_, err := readPassword("secret")
		assert.ErrorContains(t, err, want)
	}
	t.Setenv(passwordVariable, "pw\r")
	_, err := readPassword("")
	assert.ErrorContains(t, err, "WILT_PASSWORD: the password begins or ends with")
}

func TestServeAsAClusterWithAUserAndTLS(t *testing.T) {
	t.Chdir(t.TempDir())
	web := httptest.NewTLSServer(nil) // for its certificate
	web.Close()
	certificate := web.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	require.NoError(t, os.WriteFile("cert", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), 0o600))
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(web.Certificate())

	const serve = "serve --addr 127.0.0.1:0 --cluster --user app "
	assert.Contains(t, wilt(t, "", strings.Fields(serve)...).err, "--user needs a password")
	t.Setenv(passwordVariable, "pw")
	assert.Contains(t, wilt(t, "", strings.Fields(serve+"--tls-cert key --tls-key cert")...).err, "may have been switched")

	addr := connect(t, start(t, strings.Fields(serve+"--tls-cert cert --tls-key key")...).err, "").Options().Addr
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{addr}, Username: "app", Password: "pw", TLSConfig: trust})
	defer client.Close()
	require.NoError(t, client.Set(t.Context(), "k", "v", 0).Err())
}

func TestOnlyLoopbackIsServedWithoutAPassword(t *testing.T) {
	for addr, loopback := range map[string]bool{"127.0.0.1:0": true, "[::1]:0": true, ":0": false, "0.0.0.0:0": false, "[::]:0": false} {
		_, err := listenAddress(addr, "")
		assert.Equal(t, loopback, err == nil, addr)
		_, err = listenAddress(addr, "password")
		assert.NoError(t, err, addr)
	}
}
