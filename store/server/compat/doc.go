// Package compat tests other people's lock, limiter and cache libraries, unmodified,
// against package servertest. It is a module of its own to keep them out of wilt's
// requirements.
package compat
