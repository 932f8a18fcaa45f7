//go:build !(linux && amd64)

package main

import "time"

func wallMilli() int64 { return time.Now().UnixMilli() }
