//go:build !unix

package server

import "github.com/wilt/wilt/store"

func cpuInfo() []store.Pair { return nil }
