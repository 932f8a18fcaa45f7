package page

import "unsafe"

// prefetch starts loading that many cache lines from p on. It is only a hint,
// so they need not belong to p's allocation, or to any.
//
//go:noescape
func prefetch(p unsafe.Pointer, lines int)
