// Package page is the store's memory layout, and alone reads or writes through
// unsafe. It has no clock, and no lock that outlives a call.
//
// # Glossary
//
//   - Object: all that is stored under one key. It is a string, a small hash or
//     a big hash.
//   - Record: one field's deadline, name and value, as bytes.
//   - Slot: the word at the front of a page that leads to one record.
//   - Page: one pointer-free allocation that holds up to maxFields records. A
//     small hash is a single page, which also carries the key.
//   - Leaf: a page, with the names and values that are too long to be in it.
//   - Directory: a big hash's leaves, indexed by a prefix of a field's position.
//   - Outlier: a leaf too deep or too shallow for its directory's entries.
//   - Position: the top 32 bits of a name's hash. Keys and leaves are both handed
//     out in order of position, so a position is a cursor that survives resizing.
//   - Table: a shard's objects, by key.
//   - Place: what a table sorts a key by. It is the key's position, unless uneven
//     positions have made the table shuffle itself.
//   - Home: the entry of a table where the search for a place begins.
//   - Zone: the dozen or so keys of a table whose places share a prefix.
//   - Due: a lower bound on the earliest deadline in a page, an object or a
//     zone. Extending a deadline leaves the bound alone; whoever finds that it
//     has passed makes it exact again.
//
// # A returned string never changes
//
// The strings that this package returns point straight into its memory and stay
// valid for good. For that, keys, names and values are appended to an allocation,
// and a full page is copied into a new one. Headers, slots, deadlines, stamps and
// heats change in place.
//
// So does a field's value, if the new one is as long and the old one is not pinned.
// Whatever returns a value pins it first, with a bit in its slot, so no caller has to
// know. The copies of a leaf share its long values, so those are pinned in each copy
// that may be changed again. Only the value of a removed record needs no pin, since
// garbage is never reused. A caller with no use for the value calls [Object.Find], and
// spares the next write an allocation.
//
// # Mutators return the object
//
// A change may move an object, so each mutator returns the object to use from
// then on, as append does.
package page
