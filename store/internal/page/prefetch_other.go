//go:build !amd64

package page

func prefetchAt(uintptr, int) {}
