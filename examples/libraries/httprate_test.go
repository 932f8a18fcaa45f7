package libraries

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-chi/httprate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/ratelimit"
)

func limited(window time.Duration, counter httprate.LimitCounter) http.Handler {
	return httprate.LimitBy(5, window, httprate.KeyByEndpoint, httprate.WithLimitCounter(counter))(http.NotFoundHandler())
}

func get(handler http.Handler, path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply
}

func TestTheCounterAnswersAsHttpratesOwnDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := limited(time.Minute, httprate.NewLocalLimitCounter(time.Minute))
		got := limited(time.Minute, ratelimit.NewCounter(embedded(t), ""))
		codes := map[int]int{}
		for step := range 500 {
			path := []string{"/a", "/a", "/b"}[step%3]
			reply := get(got, path)
			require.Equal(t, get(want, path), reply, "step %d", step)
			codes[reply.Code]++
			time.Sleep(time.Duration(step*step%11) * time.Second)
		}
		assert.Len(t, codes, 2, "some are refused and some are not")
	})
}

func TestReplicasShareALimit(t *testing.T) {
	const window = 1e5 * time.Hour // none ends during the test
	backend := onRedis(t)
	replicas := []http.Handler{limited(window, ratelimit.NewCounter(backend, "")), limited(window, ratelimit.NewCounter(backend, ""))}
	codes := map[int]int{}
	for i := range 12 {
		codes[get(replicas[i%2], "/").Code]++
	}
	assert.Equal(t, map[int]int{http.StatusNotFound: 5, http.StatusTooManyRequests: 7}, codes)
}
