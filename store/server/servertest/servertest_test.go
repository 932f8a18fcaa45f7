package servertest_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/require"
)

func TestAFieldExpiresWhenTheTestSaysSo(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	client := redis.NewClient(&redis.Options{Addr: srv.Addr})
	defer client.Close()
	ctx := t.Context()

	require.NoError(t, client.HSet(ctx, "session", "token", "abc").Err())
	require.NoError(t, client.HPExpireAt(ctx, "session", srv.Clock.Now().Add(time.Hour), "token").Err())
	srv.Advance(time.Hour - time.Millisecond)
	require.Equal(t, "abc", client.HGet(ctx, "session", "token").Val())

	srv.Advance(time.Millisecond)
	require.Zero(t, srv.Store.Stats().Fields)
	require.ErrorIs(t, client.HGet(ctx, "session", "token").Err(), redis.Nil)
}

func TestTheClockStartsAtThePresent(t *testing.T) {
	before := time.Now().Truncate(time.Millisecond)
	require.WithinRange(t, servertest.Start(t, server.Options{}).Clock.Now(), before, time.Now())
}

func TestAClientTrustsTheServerByItsConfigurationOrItsFile(t *testing.T) {
	srv := servertest.StartTLS(t, server.Options{})
	certificate, err := os.ReadFile(srv.CAFile)
	require.NoError(t, err)
	fromFile := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, fromFile.RootCAs.AppendCertsFromPEM(certificate))

	for _, config := range []*tls.Config{srv.TLS, fromFile} {
		client := redis.NewClient(&redis.Options{Addr: srv.Addr, TLSConfig: config})
		require.NoError(t, client.Ping(t.Context()).Err())
		require.NoError(t, client.Close())
	}
	_, err = tls.Dial("tcp", srv.Addr, &tls.Config{RootCAs: x509.NewCertPool()})
	require.ErrorAs(t, err, new(x509.UnknownAuthorityError))
}
