package shard

import (
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAShardIsWholeCacheLines(t *testing.T) {
	if strconv.IntSize != 64 {
		t.Skip("the padding is for 64-bit machines")
	}
	shard := reflect.TypeFor[Shard]()
	readMostly, _ := shard.FieldByName("prefetcher")
	assert.Zero(t, shard.Size()%64)
	assert.EqualValues(t, 64, readMostly.Offset)
}
