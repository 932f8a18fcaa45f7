package recipes_test

import (
	"encoding/json"
	"expvar"
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Stats as JSON under /debug/vars, read afresh for each request.
func Example_expvar() {
	s, err := store.New(store.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	expvar.Publish("wilt", expvar.Func(func() any { return s.Stats() }))

	if _, err := s.HSet("logins:ada", "phone", "token-1", expiry.Never()); err != nil {
		panic(err)
	}
	var scraped struct{ Keys, Fields int }
	if err := json.Unmarshal([]byte(expvar.Get("wilt").String()), &scraped); err != nil {
		panic(err)
	}
	fmt.Printf("%+v\n", scraped)
	// Output: {Keys:1 Fields:1}
}
