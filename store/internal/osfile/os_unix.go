//go:build !windows

package osfile

import (
	"io/fs"
	"syscall"
)

var fullErrors = []error{syscall.ENOSPC, syscall.EDQUOT}

func idsOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}
