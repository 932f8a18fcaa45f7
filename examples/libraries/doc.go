// Package libraries has only tests: those of packages session and ratelimit
// against the real scs and httprate, which the library's own module does not need.
package libraries
