package ratelimit_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/ratelimit"
)

var noContent = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })

// reply is what an HTTP client learns.
type reply struct {
	status                              int
	limit, remaining, reset, retryAfter string
	body                                string
}

func get(ctx context.Context, handler http.Handler, from string) reply {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	r.RemoteAddr = from
	handler.ServeHTTP(w, r)
	h := w.Result().Header
	return reply{w.Code, h.Get("RateLimit-Limit"), h.Get("RateLimit-Remaining"), h.Get("RateLimit-Reset"), h.Get("Retry-After"), w.Body.String()}
}

func TestMiddlewareSetsHeaders(t *testing.T) {
	const refused = "Too Many Requests\n"
	for k, replies := range map[kind][]reply{
		fixed:   {{204, "2", "1", "60", "", ""}, {204, "2", "0", "50", "", ""}, {429, "2", "0", "39", "39", refused}, {204, "2", "1", "60", "", ""}},
		sliding: {{204, "2", "1", "60", "", ""}, {204, "2", "0", "50", "", ""}, {429, "2", "0", "39", "39", refused}, {204, "2", "0", "11", "", ""}},
		bucket:  {{204, "2", "1", "30", "", ""}, {204, "2", "0", "20", "", ""}, {429, "2", "0", "9", "9", refused}, {204, "2", "1", "30", "", ""}},
	} {
		s, now := openWithClock(t)
		handler := k.limiter(s, 2, time.Minute).Middleware(func(*http.Request) string { return "ada" })(noContent)
		for i, pause := range []time.Duration{0, 10500 * time.Millisecond, 10500 * time.Millisecond, 39 * time.Second} {
			now.Add(pause)
			assert.Equal(t, replies[i], get(t.Context(), handler, strings.Repeat("x", i)), "%s, request %d", k, i)
		}
	}
}

func TestNestedMiddlewareTellsTheTighterLimit(t *testing.T) {
	for _, limits := range [][2]int{{100, 5}, {5, 100}} {
		s, _ := openWithClock(t)
		outer, inner := fixed.limiter(s, limits[0], time.Minute), fixed.limiter(s, limits[1], time.Minute)
		handler := outer.Middleware(nil)(inner.Middleware(nil)(noContent))
		assert.Equal(t, reply{204, "5", "4", "60", "", ""}, get(t.Context(), handler, "192.0.2.1:1"))
	}
}

func TestMiddlewareNamesAClientByItsAddress(t *testing.T) {
	handler := fixed.limiter(open(t, store.Options{}), 1, time.Hour).Middleware(nil)(noContent)
	for _, oneClient := range [][]string{
		{"192.0.2.1:1", "192.0.2.1:2", "192.0.2.1", "[::ffff:192.0.2.1]:3"},
		{"192.0.2.2:1"},
		{"[2001:db8::1]:1", "[2001:db8::2%eth0]:2", "2001:db8::3"},
		{"[2001:db8:0:1::1]:1"},
		{"@", "@"},
	} {
		for i, from := range oneClient {
			assert.Equal(t, i == 0, get(t.Context(), handler, from).status == http.StatusNoContent, from)
		}
	}
}

func TestMiddlewareRefusesInAnOutage(t *testing.T) {
	for _, test := range []struct {
		delay, deadline, want time.Duration
		cause                 string
	}{
		{time.Millisecond, time.Hour, time.Millisecond, errDial.Error()},
		{time.Minute, time.Hour, 2 * time.Second, "has not answered"},
		{time.Minute, time.Second, time.Second, "has not answered"},
	} {
		for _, k := range kinds {
			synctest.Test(t, func(t *testing.T) {
				var log strings.Builder
				options := k.options(5, time.Minute)
				options.Logger = slog.New(slog.NewTextHandler(&log, nil))
				handler := must(ratelimit.New(newDeadServer(t, test.delay), options)).Middleware(nil)(noContent)
				ctx, cancel := context.WithTimeout(t.Context(), test.deadline)
				defer cancel()
				start := time.Now()
				backendtest.Together(20, func(int) {
					assert.Equal(t, reply{status: 503, retryAfter: "1", body: "Service Unavailable\n"}, get(ctx, handler, "192.0.2.1:1"))
				})
				assert.Equal(t, test.want, time.Since(start), "none waits for another")
				assert.Equal(t, 1, strings.Count(log.String(), test.cause), log.String())
				time.Sleep(test.delay) // for the calls that were left behind
			})
		}
	}
}

func TestMiddlewareStopsWaitingForAClientThatLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s := open(t, store.Options{})
		defer holdAllKeys(s)()
		limiter := must(ratelimit.New(s, ratelimit.Options{Limit: 5, Window: time.Minute, Logger: slog.New(slog.NewTextHandler(&log, nil))}))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		start := time.Now()
		assert.Equal(t, http.StatusServiceUnavailable, get(ctx, limiter.Middleware(nil)(noContent), "192.0.2.1:1").status)
		assert.Equal(t, time.Millisecond, time.Since(start))
		assert.Empty(t, log.String())
	})
}

func middlewareSharesALimit(t *testing.T, b backendtest.Replicas) {
	for _, k := range kinds {
		for i, want := range []reply{{status: 204, remaining: "1"}, {status: 204, remaining: "0"}, {status: 429, remaining: "0"}} {
			got := get(t.Context(), k.limiter(b[i%2], 2, time.Hour).Middleware(nil)(noContent), "192.0.2.1:1")
			assert.Equal(t, want, reply{status: got.status, remaining: got.remaining}, k)
			assert.InDelta(t, 2500, must(strconv.Atoi(got.reset)), 1100, k) // an hour, or half of one for a token
		}
	}
}
