//go:build !unix

package harness

import "time"

// ProcessorTime returns what this process has used so far. Only Unix tells.
func ProcessorTime() (used time.Duration, known bool) { return 0, false }
