package server

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store"
)

// flags is a value of notify-keyspace-events.
type flags uint16

// flagLetters names the bits of flags, in the order that Redis lists them.
const flagLetters = "hxeKESTIV"

const (
	// The classes of event.
	fieldExpiry flags = 1 << iota
	keyExpiry
	eviction
	// The families of channel.
	keyspace
	keyevent
	subkeyspace
	subkeyevent
	subkeyspaceItem
	subkeyspaceEvent

	classes = fieldExpiry | keyExpiry | eviction
)

func parseFlags(letters string) (flags, error) {
	var f flags
	for _, letter := range letters {
		bit := strings.IndexRune(flagLetters, letter)
		if bit < 0 {
			return 0, fmt.Errorf("unsupported flag %q: only expiry and eviction are published, use '%s'", letter, flagLetters)
		}
		f |= 1 << bit
	}
	return f, nil
}

func (f flags) has(some flags) bool { return f&some != 0 }

func (f flags) String() string {
	var letters []byte
	for bit, letter := range []byte(flagLetters) {
		if f.has(1 << bit) {
			letters = append(letters, letter)
		}
	}
	return string(letters)
}

// publishes reports whether f names both a class and a family of channel.
func (f flags) publishes() bool { return f.has(classes) && f.has(^classes) }

// notifier publishes a store's events. It is subscribed only while there is
// something to publish, so that the store otherwise records nothing.
type notifier struct {
	store *store.Store
	hub   *hub

	changing sync.Mutex // held through set; the handler never takes it
	stop     func()     // nil while not subscribed
	flags    atomic.Uint32
}

func (n *notifier) get() flags { return flags(n.flags.Load()) }

// set keeps one subscription across changes of the flags, so that no event
// that is wanted both before and after is lost or told twice.
func (n *notifier) set(f flags) {
	n.changing.Lock()
	defer n.changing.Unlock()
	if !f.publishes() && n.stop != nil {
		n.stop()
		n.stop = nil
	}
	n.flags.Store(uint32(f))
	if f.publishes() && n.stop == nil {
		n.stop = n.store.Subscribe(store.Expired|store.Evicted, n.publish)
	}
}

// publish never waits for a client, which would hold up the store.
func (n *notifier) publish(e store.Event) {
	switch f := n.get(); {
	case e.Cause == store.Expired && e.IsField && f.has(fieldExpiry):
		n.ofField(f, "hexpired", e.Key, e.Field)
	case e.Cause == store.Expired && !e.IsField && f.has(keyExpiry):
		n.ofKey(f, "expired", e.Key)
	case e.Cause == store.Evicted && f.has(eviction):
		if e.IsField {
			n.ofField(f, "hevicted", e.Key, e.Field)
		}
		if e.KeyGone {
			n.ofKey(f, "evicted", e.Key)
		}
	}
}

func (n *notifier) ofKey(f flags, event, key string) {
	if f.has(keyspace) {
		n.hub.publish("__keyspace@0__:"+key, event)
	}
	if f.has(keyevent) {
		n.hub.publish("__keyevent@0__:"+event, key)
	}
}

func (n *notifier) ofField(f flags, event, key, field string) {
	n.ofKey(f, event, key)
	if f.has(subkeyspace) {
		n.hub.publish("__subkeyspace@0__:"+key, event+"|"+withLength(field))
	}
	if f.has(subkeyevent) {
		n.hub.publish("__subkeyevent@0__:"+event, withLength(key)+"|"+withLength(field))
	}
	if f.has(subkeyspaceItem) && !strings.Contains(key, "\n") { // it would pass for the separator
		n.hub.publish("__subkeyspaceitem@0__:"+key+"\n"+field, event)
	}
	if f.has(subkeyspaceEvent) {
		n.hub.publish("__subkeyspaceevent@0__:"+event+"|"+key, withLength(field))
	}
}

func withLength(name string) string { return strconv.Itoa(len(name)) + ":" + name }
