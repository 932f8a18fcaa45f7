package remote

import (
	"reflect"

	"github.com/redis/go-redis/v9"
)

// mayCache reports whether go-redis may answer a read from a cache of its own, which
// hears of writes late and of expiry later still. The options are looked up by
// name, since the oldest go-redis that works has no cache.
func mayCache(client redis.UniversalClient) bool {
	var options reflect.Value
	switch client := client.(type) {
	case singleClient:
		options = reflect.ValueOf(client.Options()).Elem()
	case clusterClient:
		// A function that makes the clients of the nodes can give each a cache.
		if reflect.ValueOf(client.Options().NewClient).Pointer() != reflect.ValueOf(redis.NewClient).Pointer() {
			return true
		}
		options = reflect.ValueOf(client.Options()).Elem()
	}
	isSet := func(name string) bool {
		option := options.FieldByName(name)
		return option.IsValid() && !option.IsZero()
	}
	return isSet("ClientSideCache") || isSet("ClientSideCacheConfig")
}
