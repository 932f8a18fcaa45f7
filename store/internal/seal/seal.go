// Package seal keeps store.Commands from being implemented outside this
// module, so that the interface can gain methods without breaking anyone.
package seal

// Sealed is satisfied only by embedding a [Seal] or a value that has one.
type Sealed interface{ sealed() }

// Seal is embedded by each implementation of store.Commands.
type Seal struct{}

func (Seal) sealed() {}
