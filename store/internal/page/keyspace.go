package page

import "iter"

// Keyspace is the tables of all a store's shards, in the order of the shards.
type Keyspace []Table

// Objects yields every object, expired or not. No table may change meanwhile.
func (k Keyspace) Objects() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for i := range k {
			for at := range k[i].From(0) {
				if o, _ := k[i].At(at); !yield(o) {
					return
				}
			}
		}
	}
}
