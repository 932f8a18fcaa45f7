//go:build !(linux && amd64)

package store

var wallNow = runtimeNow
