package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store"
)

func (s *Session[C]) info(args []string) Reply {
	var names []string
	lines := map[string]string{}
	for _, section := range slices.Concat(s.table.sections, statsSections(s.table.store.Stats())) {
		if !asksFor(args[1:], section.Name) {
			continue
		}
		if !slices.Contains(names, section.Name) {
			names = append(names, section.Name)
		}
		for _, field := range section.Fields() {
			lines[section.Name] += oneLine(field.Name+":"+field.Value) + "\r\n"
		}
	}
	blocks := make([]string, len(names))
	for i, name := range names {
		blocks[i] = "# " + name + "\r\n" + lines[name]
	}
	return Reply{Kind: KindVerbatim, Text: strings.Join(blocks, "\r\n")}
}

func asksFor(asked []string, section string) bool {
	section = strings.ToUpper(section)
	return len(asked) == 0 || slices.ContainsFunc(asked, func(arg string) bool {
		return is(arg, section) || is(arg, "ALL") || is(arg, "DEFAULT") || is(arg, "EVERYTHING")
	})
}

// statsSections uses Redis's name for a figure wherever it has one.
func statsSections(stats store.Stats) []Section {
	section := func(name string, fields ...store.Pair) Section {
		return Section{name, func() []store.Pair { return fields }}
	}
	figure := func(name string, n int64) store.Pair {
		return store.Pair{Name: name, Value: strconv.FormatInt(n, 10)}
	}
	var databases []store.Pair
	if stats.Keys > 0 {
		databases = []store.Pair{{Name: "db0", Value: fmt.Sprintf("keys=%d,fields=%d", stats.Keys, stats.Fields)}}
	}
	return []Section{
		section("Memory",
			figure("used_memory", stats.Bytes),
			figure("maxmemory", stats.MaxBytes)),
		section("Stats",
			figure("keys", stats.Keys),
			figure("fields", stats.Fields),
			figure("keyspace_hits", stats.Hits),
			figure("keyspace_misses", stats.Misses),
			figure("expired_lazily", stats.ExpiredLazily),
			figure("expired_by_sweeper", stats.ExpiredBySweeper),
			figure("sweep_lag_ms", stats.SweepLag.Milliseconds()),
			figure("evicted", stats.Evicted),
			figure("events_dropped", stats.EventsDropped),
			figure("handler_panics", stats.HandlerPanics)),
		section("Keyspace", databases...),
	}
}
