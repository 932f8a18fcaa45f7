package clock_test

import (
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
)

func ExampleNewMock() {
	now := clock.NewMock()
	fmt.Println(now.Now().UTC())
	now.Add(90 * time.Minute)
	fmt.Println(now.Now().UTC())
	now.Set(time.Date(2030, time.June, 1, 0, 0, 0, 0, time.UTC))
	fmt.Println(now.Now().UTC())
	// Output:
	// 2025-01-01 12:00:00 +0000 UTC
	// 2025-01-01 13:30:00 +0000 UTC
	// 2030-06-01 00:00:00 +0000 UTC
}
