// Package snapfile keeps a store in a snapshot file from one run to the next.
//
//	f, err := snapfile.Open("cache.wilt", s) // loads the file, if there is one
//	if err != nil {
//		return err
//	}
//	defer f.Close()
//	...
//	return f.Save()
//
// A crash or a full disk in mid-save leaves the previous snapshot whole. A file
// that cannot be loaded is never overwritten, because there is then no [File]
// to save with. While a File is open, no other can be opened on the same path,
// in this process or another.
//
// A crash loses all since the last save, deletions too: what was deleted comes
// back. Where that matters, use package durable.
//
// Two more names are used beside PATH. PATH.lock is empty and stays; the lock
// on it ends with its process. PATH.wilt-tmp exists during a save, and Open
// removes one that a crash has left.
//
// To read a snapshot without taking it over, open the file yourself and call
// [store.Store.Restore]. That is safe even while its owner saves, except that
// on Windows a save fails as long as a reader has the file open.
package snapfile
