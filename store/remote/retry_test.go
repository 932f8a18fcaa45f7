package remote_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

// checkRetried has a counter and a copy each meet a refusal, which then ends.
func checkRetried(t *testing.T, client redis.UniversalClient, refusal string, obstruct func() (relieve func())) {
	s, src := scene{open(t, client), t}, embedded(t)
	s.ok(src.HSet(h, "f", "1", never))
	s.is(1)(s.IncrBy(a, 1, never))
	var relieve func()
	client.AddHook(watcher(func(err error) {
		if err != nil && relieve != nil {
			assert.ErrorContains(t, err, refusal)
			defer relieve()
			relieve = nil
		}
	}))
	for _, write := range []func(){
		func() { s.is(2)(s.IncrBy(a, 1, never)) },
		func() { s.ok(transfer.Copy(t.Context(), s.Commands, src, transfer.Options{})) },
	} {
		relieve = obstruct()
		write()
		assert.Nil(t, relieve, "nothing was refused")
	}
	s.is("1")(s.HGet(h, "f"))
}

func TestPassingRefusalsAreRetried(t *testing.T) {
	t.Parallel()
	t.Run("a pool timeout", func(t *testing.T) {
		t.Parallel()
		options := &redis.Options{Addr: redistest.Start(t, redistest.Redis).Addr, PoolSize: 1, PoolTimeout: time.Millisecond}
		if size := reflect.ValueOf(options).Elem().FieldByName("PipelinePoolSize"); size.IsValid() {
			size.SetInt(-1) // a newer go-redis would give pipelines a pool of their own
		}
		client := redis.NewClient(options)
		checkRetried(t, client, "pool timeout", func() func() {
			held := client.Conn()
			require.NoError(t, held.Ping(t.Context()).Err())
			return func() { _ = held.Close() }
		})
	})
	t.Run("LOADING", func(t *testing.T) {
		t.Parallel()
		server := startUnswept(t, redistest.Redis, "--loading-process-events-interval-bytes", "1024", "--rdbcompression", "no")
		ctx, admin := t.Context(), dial(t, server.Addr)
		reloader := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: -1})
		defer reloader.Close()
		require.NoError(t, admin.Do(ctx, "debug", "populate", 2000, "key", 1024).Err())
		checkRetried(t, dial(t, server.Addr), "LOADING", func() func() {
			require.NoError(t, admin.ConfigSet(ctx, "key-load-delay", "20000").Err())
			var reloading sync.WaitGroup
			reloading.Go(func() { assert.NoError(t, reloader.Do(ctx, "debug", "reload").Err()) })
			require.Eventually(t, func() bool { return figure(t, admin, "persistence", "\nloading:") == 1 }, patience, poll)
			return func() {
				assert.NoError(t, admin.ConfigSet(ctx, "key-load-delay", "0").Err())
				reloading.Wait()
			}
		})
	})
	t.Run("CLUSTERDOWN", func(t *testing.T) {
		t.Parallel()
		server := redistest.Start(t, redistest.Redis, "--cluster-enabled", "yes")
		ctx, admin := t.Context(), dial(t, server.Addr)
		serve := func() {
			require.NoError(t, admin.ClusterAddSlotsRange(ctx, 0, 0).Err())
			require.Eventually(t, func() bool { return admin.Exists(ctx, a).Err() == nil }, patience, 10*poll)
		}
		require.NoError(t, admin.Do(ctx, "cluster", "addslotsrange", 1, 16383).Err())
		serve()
		checkRetried(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{server.Addr}}), "CLUSTERDOWN", func() func() {
			require.NoError(t, admin.ClusterDelSlots(ctx, 0).Err())
			return serve
		})
	})
}

func TestRetriesEnd(t *testing.T) {
	t.Parallel()
	client := dial(t, redistest.Start(t, redistest.Redis, "--cluster-enabled", "yes").Addr) // which serves no slot
	s := open(t, client)
	assert.ErrorContains(t, s.Set(a, "1", never), "CLUSTERDOWN")

	ctx, cancel := context.WithCancel(t.Context())
	client.AddHook(watcher(func(error) { cancel() }))
	assert.ErrorIs(t, s.Bind(ctx).Set(a, "1", never), context.Canceled)
}

// startTLS starts a server that has a TLS port too, with httptest's certificate.
func startTLS(t *testing.T) (plain *redis.Client, secure redis.Options) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	require.NoError(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())

	port := strconv.Itoa(redistest.FreePort(t))
	server := redistest.Start(t, redistest.Redis, "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file,
		"--tls-auth-clients", "no", "--timeout", "1")
	return dial(t, server.Addr), redis.Options{Addr: "127.0.0.1:" + port, TLSConfig: &tls.Config{RootCAs: roots}}
}

// Should the first client cease to fail, the manual's advice can go.
func TestTLSNeedsConnMaxIdleTime(t *testing.T) {
	t.Parallel()
	admin, careless := startTLS(t)
	careful := careless
	careful.ConnMaxIdleTime = 500 * time.Millisecond
	first, second := open(t, redis.NewClient(&careless)), open(t, redis.NewClient(&careful))
	require.NoError(t, errors.Join(errOf(first.Time()), errOf(second.Time())))
	require.Eventually(t, func() bool { return figure(t, admin, "clients", "connected_clients:") == 1 }, patience, 10*poll)

	assert.Error(t, first.Set(a, "1", never))
	assert.NoError(t, second.Set(a, "1", never))
}
