package recipes_test

import (
	"fmt"
	"sync"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Presence reports who comes and goes. A user's last report is always the true one.
type Presence struct {
	store  *store.Store
	report func(user string, online bool) // must not write to the store
	mu     sync.Mutex
}

// NewPresence reports until the store is closed.
func NewPresence(s *store.Store, report func(user string, online bool)) *Presence {
	p := &Presence{store: s, report: report}
	s.SubscribePrefix("online", store.Expired|store.Deleted|store.Evicted, func(e store.Event) {
		if e.Key == "online" && e.IsField {
			p.announce(e.Field)
		}
	})
	return p
}

// Heartbeat keeps a user online for 30 seconds.
func (p *Presence) Heartbeat(user string) error {
	arrived, err := p.store.HSet("online", user, "", expiry.After(30*time.Second))
	if arrived {
		p.announce(user)
	}
	return err
}

// Leave takes a user offline at once.
func (p *Presence) Leave(user string) error {
	_, err := p.store.HDel("online", user)
	return err
}

// announce asks the store again, because the user may be back by the time that an event is handled.
func (p *Presence) announce(user string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if online, err := p.store.HExists("online", user); err == nil {
		p.report(user, online)
	}
}

// Presence by heartbeat, with a report when a user falls silent.
func Example_presence() {
	now := clock.NewMock()
	s, err := store.New(store.Options{Clock: now})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	presence := NewPresence(s, func(user string, online bool) { fmt.Println(user, "online:", online) })

	for _, user := range []string{"ada", "bob", "ada"} {
		now.Add(10 * time.Second)
		if err := presence.Heartbeat(user); err != nil {
			panic(err)
		}
	}
	now.Add(20 * time.Second)
	s.Sweep() // on the real clock, the sweeper does this
	fmt.Println(s.HKeys("online"))
	// Output:
	// ada online: true
	// bob online: true
	// bob online: false
	// [ada] <nil>
}
