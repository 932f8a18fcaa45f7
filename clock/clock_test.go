package clock_test

import (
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
