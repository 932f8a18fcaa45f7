package clock_test

import (
	"sync"
	"testing"
	"time"

	benclock "github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/clock"
)

var _ clock.Clock = benclock.New()

func TestAMockStandsStillUntilItIsMoved(t *testing.T) {
	start := time.Date(2025, time.January, 1, 12, 0, 0, 0, time.UTC)
	mock, other := clock.NewMock(), clock.NewMock()
	assert.Equal(t, start, mock.Now())
	mock.Add(time.Hour)
	assert.Equal(t, start.Add(time.Hour), mock.Now())
	mock.Set(start.Add(-time.Hour))
	assert.Equal(t, start.Add(-time.Hour), mock.Now())
	assert.Equal(t, start, other.Now())
}

func TestOverlappingAddsAllCount(t *testing.T) {
	mock := clock.NewMock()
	start := mock.Now()
	var adding sync.WaitGroup
	for range 50 {
		adding.Go(func() { mock.Add(time.Second) })
	}
	adding.Wait()
	assert.Equal(t, start.Add(50*time.Second), mock.Now())
}
