package peer

import (
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Wilt is a store as a Peer.
type Wilt struct {
	Store *store.Store
	flat  bool
}

// NewWilt opens a store with options that the other peers do not have.
func NewWilt(flat bool, opts store.Options) (*Wilt, error) {
	s, err := store.New(opts)
	return &Wilt{Store: s, flat: flat}, err
}

func openWilt(c Config) (Peer, error) {
	var opts store.Options
	if c.Clock != nil {
		opts = store.Options{Clock: c.Clock, ManualSweep: true}
	}
	w, err := NewWilt(c.Workload.Flat(), opts)
	if err == nil && c.OnExpire != nil {
		w.Store.Subscribe(store.Expired, func(e store.Event) { c.OnExpire(e.Value) })
	}
	return w, err
}

// Get is HGet, or Get.
func (w *Wilt) Get(key, field string) (uint64, bool) {
	if w.flat {
		value, err := w.Store.Get(key)
		return stamp(value, err == nil)
	}
	value, err := w.Store.HGet(key, field)
	return stamp(value, err == nil)
}

// Set is HSet, or Set.
func (w *Wilt) Set(key, field, value string, ttl time.Duration) error {
	if w.flat {
		return w.Store.Set(key, value, expiry.After(ttl))
	}
	_, err := w.Store.HSet(key, field, value, expiry.After(ttl))
	return err
}

// Expire is HExpire, or Expire.
func (w *Wilt) Expire(key, field string, ttl time.Duration) bool {
	if w.flat {
		result, err := w.Store.Expire(key, expiry.After(ttl), expiry.Always)
		return err == nil && result == expiry.Updated
	}
	result, err := w.Store.HExpire(key, field, expiry.After(ttl), expiry.Always)
	return err == nil && result == expiry.Updated
}

// Len counts fields, or keys.
func (w *Wilt) Len() int {
	if w.flat {
		return int(w.Store.Stats().Keys)
	}
	return int(w.Store.Stats().Fields)
}

// Reclaim is Sweep.
func (w *Wilt) Reclaim() { w.Store.Sweep() }

// Close closes the store.
func (w *Wilt) Close() { w.Store.Close() }
