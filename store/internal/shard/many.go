package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Seer is told what a glance at many names saw of each, in order.
type Seer func(i int, value string, until deadline.Time, sight Sight)

// GlanceAtStrings is Glance for each of many keys, whose shards the caller holds. It
// counts both hits and misses.
func (k *Key) GlanceAtStrings(env *Env, names []string, hashes []page.Hash, see Seer) {
	if len(names) == 0 {
		return
	}
	k.JoinShared(env.ShardOf(hashes[0])) // any will do, for the clock and the counts
	hits := 0
	for first := 0; first < len(names); first += page.Wave {
		wave := hashes[first:min(first+page.Wave, len(names))]
		var tables [page.Wave]*page.Table
		for i, hash := range wave {
			tables[i] = &env.ShardOf(hash).table
		}
		guesses := page.FetchStrings(&tables, wave)
		for i, hash := range wave {
			switch o, at := tables[i].FindNear(guesses[i], names[first+i], hash.Position()); {
			case o == nil:
				see(first+i, "", 0, Absent)
			case o.IsHash() || k.Passed(o.Deadline()):
				see(first+i, "", 0, Unsure)
			default:
				hits++
				if env.Policy != nil {
					env.Policy.Read(tables[i].Use(at, page.Vacancy(0)))
				}
				see(first+i, o.Value(), o.Deadline(), Alive)
			}
		}
	}
	k.countReads(hits, len(names))
}

// GlanceAtFields is GlanceAtStrings for the fields of the key's hash, which is large and
// not overdue. So it is never unsure.
func (k *Key) GlanceAtFields(names []string, hashes []page.Hash, see Seer) {
	hits, policy := 0, k.shard.env.Policy
	for i, name := range names {
		if i%page.Wave == 0 {
			k.object.FetchFields(hashes[i:min(i+page.Wave, len(names))])
		}
		value, until, spot := k.object.FindFetched(name, hashes[i])
		if !spot.Found() {
			see(i, "", 0, Absent)
			continue
		}
		hits++
		if policy != nil {
			policy.Read(k.shard.table.Use(k.at, spot))
		}
		see(i, value, until, Alive)
	}
	k.countReads(hits, len(names))
}

// countReads counts for a whole call, since each count takes the lock's cache line
// from the other readers.
func (k *Key) countReads(hits, reads int) {
	k.shard.hits.Add(int64(hits))
	k.shard.Misses.Add(int64(reads - hits))
}
