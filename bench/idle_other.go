//go:build !unix

package main

import "time"

func processorTime() (used time.Duration, known bool) { return 0, false }
