package goroutine

import "unsafe"

// Hint returns a number of that many bits, which as a rule stays the same for a caller and
// differs between goroutines. It is a hash of where the caller's stack is.
func Hint(bits int) int {
	const smallestStack, scatter = 2 << 10, 0x9e3779b97f4a7c15
	var local byte
	return int(uint64(uintptr(unsafe.Pointer(&local))/smallestStack) * scatter >> (64 - bits))
}
