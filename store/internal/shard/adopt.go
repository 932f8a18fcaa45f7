package shard

// Adopt gives an empty store the keys of staged, and makes no record: they are
// what its log already says. The caller holds all shards.
func (e *Env) Adopt(staged *Env) {
	for s := range e.Each(All) {
		from := &staged.Shards[s.index]
		s.swapIn(from.table, from.sizes())
	}
}
