package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/shard"
)

// sectionOrder is Redis's. A host's other sections follow.
var sectionOrder = []string{"Server", "Clients", "Memory", "Persistence", "Stats", "Replication", "CPU", "Cluster", "Keyspace"}

func (s *Session[C]) info(args []string) Reply {
	names := slices.Clone(sectionOrder)
	fields := map[string][]store.Pair{}
	for _, section := range slices.Concat(storeSections(s.table.store), s.table.sections) {
		if !asksFor(args[1:], section.Name) {
			continue
		}
		if !slices.Contains(names, section.Name) {
			names = append(names, section.Name)
		}
		fields[section.Name] = overlay(fields[section.Name], section.Fields())
	}
	var blocks []string
	for _, name := range names {
		if pairs, asked := fields[name]; asked {
			block := "# " + name + "\r\n"
			for _, field := range pairs {
				block += oneLine(field.Name+":"+field.Value) + "\r\n"
			}
			blocks = append(blocks, block)
		}
	}
	return Reply{Kind: KindVerbatim, Text: strings.Join(blocks, "\r\n")}
}

// overlay returns the fields of both lists, but none of under that over has too.
func overlay(under, over []store.Pair) []store.Pair {
	replaced := func(field store.Pair) bool {
		return slices.ContainsFunc(over, func(other store.Pair) bool { return other.Name == field.Name })
	}
	return append(slices.DeleteFunc(under, replaced), over...)
}

func asksFor(asked []string, section string) bool {
	section = strings.ToUpper(section)
	return len(asked) == 0 || slices.ContainsFunc(asked, func(arg string) bool {
		return is(arg, section) || is(arg, "ALL") || is(arg, "DEFAULT") || is(arg, "EVERYTHING")
	})
}

// storeSections gives a figure Redis's name only where it has Redis's meaning.
func storeSections(s *store.Store) []Section {
	section := func(name string, fields ...store.Pair) Section {
		return Section{name, func() []store.Pair { return fields }}
	}
	figure := func(name string, n int64) store.Pair {
		return store.Pair{Name: name, Value: strconv.FormatInt(n, 10)}
	}
	stats, db := s.Stats(), engine.Of(s)
	var expiring, expiredKeys, expiredFields, evictedKeys int64
	for sh := range db.Group.Each(shard.All) {
		keys := sh.Stats.ExpiredKeys.Load() // it is counted last, and so read first
		expiredKeys += keys
		expiredFields += sh.Stats.ExpiredLazily.Load() + sh.Stats.Swept.Load() - keys
		evictedKeys += sh.Stats.EvictedKeys.Load()
		expiring += sh.Stats.Expiring.Load()
	}
	var databases []store.Pair
	if stats.Keys > 0 {
		// An avg_ttl of 0 is Redis's for unknown. A fourth figure would make older monitors skip the line.
		databases = []store.Pair{{Name: "db0", Value: fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", stats.Keys, expiring)}}
	}
	return []Section{
		section("Memory",
			figure("used_memory", stats.Bytes),
			store.Pair{Name: "used_memory_human", Value: humanBytes(stats.Bytes)},
			figure("used_memory_dataset", stats.Bytes),
			figure("maxmemory", stats.MaxBytes),
			store.Pair{Name: "maxmemory_human", Value: humanBytes(stats.MaxBytes)},
			store.Pair{Name: "maxmemory_policy", Value: db.Options.Eviction.RedisName()}),
		section("Stats",
			figure("expired_subkeys", expiredFields),
			figure("expired_keys", expiredKeys),
			figure("evicted_keys", evictedKeys),
			figure("keyspace_hits", stats.Hits),
			figure("keyspace_misses", stats.Misses),
			figure("keys", stats.Keys),
			figure("fields", stats.Fields),
			figure("expired_lazily", stats.ExpiredLazily),
			figure("expired_by_sweeper", stats.ExpiredBySweeper),
			figure("sweep_lag_ms", stats.SweepLag.Milliseconds()),
			figure("evicted", stats.Evicted),
			figure("events_waiting", stats.BacklogEvents),
			figure("events_waiting_bytes", stats.Backlog),
			figure("events_dropped", stats.EventsDropped),
			figure("handler_panics", stats.HandlerPanics),
			figure("loads", stats.Loads),
			figure("load_failures", stats.LoadFailures),
			figure("refreshes", stats.Refreshes)),
		section("Keyspace", databases...),
	}
}

// humanBytes writes a size as in "512B" or "1.50M".
func humanBytes(n int64) string {
	if n < 1<<10 {
		return fmt.Sprintf("%dB", n)
	}
	size, units := float64(n)/(1<<10), "KMGTPE"
	for size >= 1<<10 {
		size, units = size/(1<<10), units[1:]
	}
	return fmt.Sprintf("%.2f%c", size, units[0])
}
