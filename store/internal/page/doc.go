// Package page is the store's memory layout, and the only package that reads or writes through
// unsafe. It has no clock and no lock.
//
//	Table ──> string      header | key | value
//	      ──> small hash  header | key | slots >      < records      (one page)
//	      ──> big hash    directory ──> leaf, leaf, leaf ...
//
// # Glossary
//
//   - Object: all that is stored under one key. It is a string, a small hash or a big hash.
//   - Page: one pointer-free allocation that holds up to 24 fields. As in a database's slotted
//     page, each field is a record at the back, and a slot at the front leads to it.
//   - Leaf: a page, with the names and values that are too long to be in it.
//   - Position: the top 32 bits of a name's hash. Keys and leaves are both handed out in order
//     of position, so a position is a cursor that survives resizing.
//   - Directory: a big hash's leaves, indexed by a prefix of a field's position.
//   - Table: a shard's objects, by key.
//   - Bucket: a dozen or so neighbouring keys of a table, which its deadline index lists as one.
//   - Pin: the bit that says that a value has been handed out, and so must never change.
//
// # Deadlines
//
// A page, an object and a bucket each keep a minDeadline, which is a lower bound on the
// deadlines in them. Extending a deadline leaves the bound alone, and so touches no index.
// Whoever finds that a bound has passed makes it exact again.
//
// # A returned string never changes
//
// The strings that this package returns point straight into its memory, and stay valid for good.
// For that, keys, names and values are appended to an allocation, and a full page is copied into
// a new one. Only headers, slots and deadlines change in place, and so does a value that is not
// pinned.
//
// Whatever returns a value pins it first, so no caller has to know. The copies of a leaf share
// its long values, so those are pinned in each copy that may be changed again. The value of a
// removed record needs no pin, since garbage is never reused. A caller with no use for a value
// calls [Object.Find] rather than [Object.Get], which spares the next write an allocation.
//
// # Mutators return the object
//
// A change may move an object, so each mutator returns the object to use from then on, as
// append does.
package page
