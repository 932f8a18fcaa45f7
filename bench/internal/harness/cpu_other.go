//go:build !unix

package harness

import "time"

// processorTime returns what this process has used so far. Only Unix tells.
func processorTime() (used time.Duration, known bool) { return 0, false }
