// Faketime prints what a TTL is a minute later, and what a read finds after an hour.
package main

import (
	"fmt"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func main() {
	s, _ := store.New(store.Options{ManualSweep: true})
	_ = s.Set("k", "v", expiry.After(time.Hour))
	time.Sleep(time.Minute)
	ttl, _ := s.TTL("k")
	time.Sleep(59 * time.Minute)
	_, err := s.Get("k")
	fmt.Printf("%v, then %v\n", ttl.Remaining(), err)
}
