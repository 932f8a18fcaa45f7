package remote

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/flight"
)

// loadSite is a server as a [flight.Site]. Its claims are in this process, and are
// lost to the writes that this process sends.
type loadSite struct {
	sync.Mutex
	table  flight.Table
	server *Store                                 // has no loadSite, so that a landing ends no claim
	claims map[string]map[flight.Entry]*loadClaim // those that stand, by key
}

func newLoadSite(server *Store) *loadSite {
	site := &loadSite{server: server, claims: map[string]map[flight.Entry]*loadClaim{}}
	site.table.Site, site.table.Group = site, &flight.Group{
		Lifetime: context.Background(), ErrPanicked: store.ErrLoadPanicked, Now: time.Now, Budget: flight.DefaultBudget, Tables: 1,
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

// beforeWrite ends the claims on what cmd may write or delete. It then waits for
// those that were landing, so that the command does not overtake them.
func (site *loadSite) beforeWrite(ctx context.Context, cmd redis.Cmder) {
	if site == nil {
		return
	}
	for _, landed := range site.endClaims(cmd) {
		select {
		case <-landed:
		case <-ctx.Done(): // and so the command fails
		}
	}
}

func (site *loadSite) endClaims(cmd redis.Cmder) (landings []chan struct{}) {
	site.Lock()
	defer site.Unlock()
	if len(site.claims) == 0 {
		return nil
	}
	end := func(c *loadClaim) {
		if c == nil {
			return
		}
		if c.Release(); c.landed != nil {
			landings = append(landings, c.landed)
		}
	}
	keys, fields := site.reachOf(cmd)
	for _, key := range keys {
		key, _ := key.(string)
		claims := site.claims[key]
		if fields == nil {
			for _, c := range claims {
				end(c)
			}
		}
		end(claims[flight.Entry{Key: key}])
		for _, field := range fields {
			if field, ok := field.(string); ok {
				end(claims[flight.Entry{Key: key, Field: field, IsField: true}])
			}
		}
	}
	return landings
}

// reachOf returns the keys that a command may change. If it leaves alone each field
// that it does not name, it also returns the arguments that have those names. It
// errs on the side of too much, which costs a load and never leaves a stale value.
func (site *loadSite) reachOf(cmd redis.Cmder) (keys, fields []any) {
	switch name, args := cmd.Name(), cmd.Args(); {
	case name == "flushdb":
		for key := range site.claims {
			keys = append(keys, key)
		}
		return keys, nil
	case name == "eval": // it repeats an evalsha that the server did not know
		return nil, nil
	case name == "evalsha":
		end := 3 + args[2].(int)
		if slices.ContainsFunc(fieldScripts, func(p *script) bool { _, digest := p.text(); return digest == args[1] }) {
			fields = args[end:]
		}
		return args[3:end], fields
	case strings.HasPrefix(name, "h"):
		return args[1:2], args[2:]
	default:
		return args[1:2], nil
	}
}

// fieldScripts change no field but those among their arguments.
var fieldScripts = []*script{hsetScript, hsetIfScript, hincrScript, hdelScript, hdelIfScript, hexpireScript, hgetExScript, hmgetExScript}

type loadClaim struct {
	site   *loadSite
	entry  flight.Entry
	landed chan struct{} // made under the lock as Land begins, and closed as it ends
}

func (c *loadClaim) Lost() bool { return c.site.claims[c.entry.Key][c.entry] != c }

func (c *loadClaim) Release() {
	if claims := c.site.claims[c.entry.Key]; !c.Lost() {
		if delete(claims, c.entry); len(claims) == 0 {
			delete(c.site.claims, c.entry.Key)
		}
	}
}

func (c *loadClaim) Peek(ctx context.Context) (value string, found bool, err error) {
	item, err := readEntry(c.site.server.WithContext(ctx), c.entry, false)
	if errors.Is(err, store.ErrNotFound) {
		return "", false, nil
	}
	return item.Value, err == nil, err
}

func (c *loadClaim) Land(ctx context.Context, r flight.Result) (_ flight.Outcome, written string, err error) {
	if err := r.When.Err(); err != nil {
		return flight.Dropped, "", err
	}
	if r.Absent || r.When == expiry.After(0) {
		r.When = longAgo
	}
	c.site.Lock()
	lost := c.Lost()
	c.landed = make(chan struct{})
	c.site.Unlock()
	defer close(c.landed)

	server, stored := c.site.server.WithContext(ctx), false
	switch {
	case lost:
	case r.Old != nil:
		stored, err = c.replace(server, r)
	case r.Absent:
	case c.entry.IsField:
		stored, err = server.HSetNX(c.entry.Key, c.entry.Field, r.Value, r.When)
	default:
		stored, err = server.SetNX(c.entry.Key, r.Value, r.When)
	}
	switch {
	case errors.Is(err, store.ErrFull):
		return flight.Dropped, "", nil
	case err != nil:
		return flight.Dropped, "", err
	case stored:
		return flight.Landed, "", nil
	}
	switch written, found, err := c.Peek(ctx); {
	case found:
		return flight.Beaten, written, nil
	case err == nil && !lost && r.Absent && r.Old == nil:
		return flight.Landed, "", nil
	default:
		return flight.Dropped, "", err
	}
}

// replace lands a refresh if the old value and deadline are still there. So it
// loses to any client's deletion, but also to expiry, which looks the same.
func (c *loadClaim) replace(server *Store, r flight.Result) (replaced bool, err error) {
	err = server.Atomically([]string{c.entry.Key}, func(tx store.Commands) error {
		item, err := readEntry(tx, c.entry, true)
		replaced = err == nil && item.Value == r.Old.Value && item.TTL.When() == r.Old.TTL.When()
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil
		case !replaced:
			return err
		case c.entry.IsField:
			_, err = tx.HSet(c.entry.Key, c.entry.Field, r.Value, r.When)
			return err
		default:
			return tx.Set(c.entry.Key, r.Value, r.When)
		}
	})
	return replaced, err
}
