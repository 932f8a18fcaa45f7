package remote

import (
	"context"
	"sync"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/flight"
)

// loadSite is a server as a [flight.Site]. Its claims are in this process, and each
// that follows a miss has a lease on the server (lease.go).
type loadSite struct {
	sync.Mutex
	table   flight.Table
	server  *Store                                 // has no loadSite, so that a landing ends no claim
	claims  map[string]map[flight.Entry]*loadClaim // those that stand, by key
	renewal time.Duration                          // how often a running load renews its lease
}

func newLoadSite(server *Store) *loadSite {
	site := &loadSite{server: server, claims: map[string]map[flight.Entry]*loadClaim{}, renewal: leaseLife / 3}
	site.table.Site, site.table.Group = site, &flight.Group{
		Lifetime: context.Background(), Now: time.Now, Budget: flight.DefaultBudget, Tables: 1,
	}
	return site
}

func (*loadSite) Go(fn func()) error {
	go fn()
	return nil
}

func (site *loadSite) Claim(entry flight.Entry) flight.Claim {
	if site.claims[entry.Key] == nil {
		site.claims[entry.Key] = map[flight.Entry]*loadClaim{}
	}
	c := &loadClaim{site: site, entry: entry}
	site.claims[entry.Key][entry] = c
	return c
}

// standing returns the claim on an entry, or nil, and how far that has got.
func (site *loadSite) standing(entry flight.Entry) (*loadClaim, claimState) {
	site.Lock()
	defer site.Unlock()
	if c := site.claims[entry.Key][entry]; c != nil {
		return c, c.claimState
	}
	return nil, claimState{}
}

// endClaims ends those on some fields of a key, or on all of it if fields is nil.
func (site *loadSite) endClaims(key string, fields []string) {
	if site == nil {
		return
	}
	site.Lock()
	defer site.Unlock()
	claims := site.claims[key]
	for _, field := range fields {
		delete(claims, flight.Entry{Key: key, Field: field, IsField: true})
	}
	if delete(claims, flight.Entry{Key: key}); fields == nil || len(claims) == 0 {
		delete(site.claims, key)
	}
}

func (site *loadSite) endAllClaims() {
	site.Lock()
	defer site.Unlock()
	clear(site.claims)
}

// renewing returns a loader that keeps the entry's lease alive while load runs.
func (site *loadSite) renewing(entry flight.Entry, load store.Loader) store.Loader {
	return func(ctx context.Context) (string, expiry.When, error) {
		running, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			for {
				select {
				case <-running.Done():
					return
				case <-time.After(site.renewal):
					if c, state := site.standing(entry); state.token != "" {
						_, _, _ = c.lease(running) // if it lapses, the value is returned and not stored
					}
				}
			}
		}()
		return load(ctx)
	}
}
