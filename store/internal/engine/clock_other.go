//go:build !(linux && amd64) || faketime

package engine

// The faketime build, which is the Go Playground's, has a clock of its own that
// only package time reads.
var wallNow = runtimeNow
