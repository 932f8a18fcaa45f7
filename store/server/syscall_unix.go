//go:build unix && (!linux || !(amd64 || arm64) || race)

package server

import "syscall"

// Only Linux promises its system calls' numbers, and only these functions tell the race
// detector that a reply comes after its command.
var readNow, writeNow = syscall.Read, syscall.Write
