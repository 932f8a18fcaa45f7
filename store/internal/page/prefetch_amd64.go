package page

// prefetchAt starts loading that many cache lines from an address on. It is only a
// hint, so they need not belong to any allocation.
func prefetchAt(address uintptr, lines int)
