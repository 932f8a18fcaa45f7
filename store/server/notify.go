package server

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
)

// notifier publishes a store's changes. It observes only the causes that its
// flags need, so that the store otherwise records nothing.
type notifier struct {
	store *store.Store
	hub   *hub

	changing sync.Mutex // held through set; the observer never takes it
	stop     func()     // nil while it observes nothing
	flags    atomic.Uint32
}

func (n *notifier) get() flags { return flags(n.flags.Load()) }

// hearsWrites reports whether the commands that write should say who they are.
func (n *notifier) hearsWrites() bool { return n.get().causes()&change.Written != 0 }

func (n *notifier) set(f flags) {
	n.changing.Lock()
	defer n.changing.Unlock()
	old, causes := flags(n.flags.Swap(uint32(f))).causes(), f.causes()
	if old == causes {
		return
	}
	replace := func(*store.Tx) error {
		if n.stop != nil {
			n.stop()
		}
		if n.stop = nil; causes != 0 {
			n.stop = engine.Of(n.store).Observe(causes, n.observe)
		}
		return nil
	}
	// With the store stopped, no event that is wanted both before and after is
	// lost or told twice. One that cannot be stopped is closed, and has none.
	if old&causes == 0 || n.store.UpdateAll(replace) != nil {
		_ = replace(nil)
	}
}

// observe runs under the store's locks, and never waits for a client.
func (n *notifier) observe(batch []change.Record) {
	if !n.hub.isEmpty() {
		announcer{n.hub, n.get()}.batch(batch)
	}
}

// announcer publishes events on the channels that its flags choose.
type announcer struct {
	hub   *hub
	flags flags
}

// ofKey queues only copies of key, which may point into a large value.
func (a announcer) ofKey(class flags, event, key string) {
	if !a.flags.has(class) {
		return
	}
	if a.flags.has(keyspace) {
		a.hub.publish("__keyspace@0__:"+key, event)
	}
	if a.flags.has(keyevent) {
		a.hub.publish("__keyevent@0__:"+event, strings.Clone(key))
	}
}

// ofFields publishes one event for the fields of the records, which have one key.
func (a announcer) ofFields(class flags, event string, records []change.Record) {
	key := records[0].Key
	a.ofKey(class, event, key)
	if !a.flags.has(class) || !a.flags.has(subkeyspace|subkeyevent|subkeyspaceItem|subkeyspaceEvent) {
		return
	}
	names := make([]string, len(records))
	for i := range records {
		names[i] = withLength(records[i].Field)
	}
	fields := strings.Join(names, ",")
	if a.flags.has(subkeyspace) {
		a.hub.publish("__subkeyspace@0__:"+key, event+"|"+fields)
	}
	if a.flags.has(subkeyevent) {
		a.hub.publish("__subkeyevent@0__:"+event, withLength(key)+"|"+fields)
	}
	if a.flags.has(subkeyspaceItem) && !strings.Contains(key, "\n") { // it would pass for the separator
		for i := range records {
			a.hub.publish("__subkeyspaceitem@0__:"+key+"\n"+records[i].Field, event)
		}
	}
	if a.flags.has(subkeyspaceEvent) {
		a.hub.publish("__subkeyspaceevent@0__:"+event+"|"+key, fields)
	}
}

func withLength(name string) string { return strconv.Itoa(len(name)) + ":" + name }
