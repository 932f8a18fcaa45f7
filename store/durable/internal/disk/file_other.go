//go:build !linux

package disk

import "os"

// tuned maps nothing: only Linux is known to sync a mapping with its file.
func tuned(f *os.File, _ int) File { return f }
