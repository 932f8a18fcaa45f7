package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
)

func TestNoIncrementCountsAsARead(t *testing.T) {
	c := newClient(t, store.Options{})
	for _, line := range []string{"INCRBY k 1", "INCREX k", "INCRBYFLOAT k 1", "INCREX k BYFLOAT 1", "HINCRBY h f 1", "HINCRBYFLOAT h f 1", "HINCRBYFLOAT h g 1"} {
		assert.NotEqual(t, command.KindError, c.Do(strings.Fields(line)).Kind, line)
		stats := c.store.Stats()
		assert.Zero(t, stats.Hits+stats.Misses, line)
	}
}
