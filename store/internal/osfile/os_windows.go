package osfile

import (
	"io/fs"
	"syscall"
)

// The numbers are ERROR_HANDLE_DISK_FULL, ERROR_DISK_FULL and ERROR_DISK_QUOTA_EXCEEDED.
var fullErrors = []error{syscall.ENOSPC, syscall.Errno(39), syscall.Errno(112), syscall.Errno(1295)}

// idsOf returns what os.Geteuid does here. A new file inherits its access from its directory.
func idsOf(fs.FileInfo) (uid, gid int) { return -1, -1 }
