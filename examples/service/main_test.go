package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/examples/internal/redistest"
)

// device is a browser: it keeps its cookie.
type device struct{ cookies []*http.Cookie }

func (d *device) send(service http.Handler, route, form string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request, reply := httptest.NewRequest(method, path, strings.NewReader(form)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range d.cookies {
		request.AddCookie(cookie)
	}
	service.ServeHTTP(reply, request)
	if cookies := reply.Result().Cookies(); len(cookies) > 0 {
		d.cookies = cookies
	}
	return reply
}

func TestInADirectory(t *testing.T) {
	assert.Regexp(t, `\nwilt_bytes [1-9]`, useService(t, t.TempDir()))
}

func TestOnRedis(t *testing.T) {
	assert.NotContains(t, useService(t, redistest.Start(t)), "wilt_bytes")
}

// useService tries every route, with a restart halfway, and returns the metrics.
func useService(t *testing.T, where string) string {
	start := func() (http.Handler, func() error) {
		backend, closer, err := open(where)
		require.NoError(t, err)
		service, err := newService(backend, "secret")
		require.NoError(t, err)
		return service, closer.Close
	}
	service, stop := start()
	var ada [4]device
	var bob, guesser device
	loggedIn := func() (count int) {
		for i := range ada {
			if ada[i].send(service, "GET /me", "").Code == http.StatusOK {
				count++
			}
		}
		return count
	}

	assert.Equal(t, http.StatusUnauthorized, bob.send(service, "POST /login", "password=secret").Code)
	assert.Equal(t, http.StatusOK, bob.send(service, "POST /login", "user=bob&password=secret").Code)
	for i := range ada {
		assert.Equal(t, http.StatusOK, ada[i].send(service, "POST /login", "user=ada&password=secret").Code)
	}
	for range 5 { // the logins that succeeded have not counted
		assert.Equal(t, http.StatusUnauthorized, guesser.send(service, "POST /login", "user=ada&password=guess").Code)
	}
	assert.Equal(t, http.StatusUnauthorized, guesser.send(service, "POST /logout-everywhere", "").Code)

	require.NoError(t, stop())
	service, stop = start()
	defer func() { assert.NoError(t, stop()) }()

	for _, password := range []string{"guess", "secret"} { // the reply does not tell which was right
		refusal := guesser.send(service, "POST /login", "user=ada&password="+password)
		assert.Equal(t, http.StatusTooManyRequests, refusal.Code)
		assert.Equal(t, "too many attempts\n", refusal.Body.String())
		wait, err := strconv.Atoi(refusal.Header().Get("Retry-After"))
		require.NoError(t, err)
		assert.InDelta(t, 600, wait, 300)
	}

	assert.Equal(t, "user \"ada\", devices 3\n", ada[3].send(service, "GET /me", "").Body.String())
	assert.Equal(t, 3, loggedIn())
	stolen := ada[3]
	ada[3].send(service, "POST /logout", "")
	assert.Equal(t, http.StatusUnauthorized, stolen.send(service, "GET /me", "").Code)
	assert.Equal(t, 2, loggedIn())
	for i := range ada {
		if ada[i].send(service, "POST /logout-everywhere", "").Code == http.StatusOK {
			break
		}
	}
	assert.Zero(t, loggedIn())
	assert.Equal(t, http.StatusOK, bob.send(service, "GET /me", "").Code)

	left, err := strconv.Atoi(bob.send(service, "GET /me", "").Header().Get("RateLimit-Remaining"))
	require.NoError(t, err)
	for range left {
		require.Equal(t, http.StatusOK, bob.send(service, "GET /me", "").Code)
	}
	assert.Equal(t, http.StatusTooManyRequests, bob.send(service, "GET /me", "").Code)

	metrics := guesser.send(service, "GET /metrics", "").Body.String()
	assert.Contains(t, metrics, `requests_total{code="429"} 3`)
	return metrics
}
