package store

import "io"

// Save writes a snapshot of the whole store at one instant, with absolute
// deadlines. It holds the store only to mark that instant, so a slow w delays
// nobody; until Save returns, what others change takes memory twice. For files,
// see package snapfile.
//
// The snapshot includes what has expired but has yet to be removed and told. So
// after Save and Close, each expiry has been told or will be by [Store.Restore].
// That of a durable store also has the expiries that wait for its OnExpired.
//
// Redis: SAVE.
func (s *Store) Save(w io.Writer) error { return s.caller.Save(w, func() {}) }

// Restore replaces the store's contents with a snapshot, which must be all that
// r holds. It reads to the end before it changes anything, and then switches in
// one step. Input that is cut short or damaged gives [ErrBadSnapshot].
//
// Subscribers hear that the old contents were deleted, and then of what in
// the snapshot has expired. So subscribe before Restore.
//
// Under a cap, a store that evicts does so until the rest fits. Restore fails
// with [ErrFull] if what the store may not evict is over the cap by more than a
// sixteenth: a margin that lets a full store read back its own snapshot.
func (s *Store) Restore(r io.Reader) error { return s.caller.Restore(r) }
