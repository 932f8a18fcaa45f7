package remote

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/flight"
)

// A server keeps no trace of deleting what is not there. So that a deletion can
// stop another process's load all the same, the load leaves a trace: a lease.
//
//  1. Before its loader runs, a load takes the entry's lease, or shares the one
//     that is there. That is a random token in a hash beside the key.
//  2. A deletion revokes the lease, just before it deletes.
//  3. The load stores its value only if the entry is missing and the token is still
//     there. A caller joins a load, or is told of an absence, on the same terms.
//
// A value that is written hides the entry from step 3 for as long as it lives. A
// lease lapses after leaseLife and is renewed only while the entry is missing, so
// only a write that may expire sooner than that has to revoke it too.
const leaseLife = 30 * time.Second

const leaseSuffix = "#wilt-lease"

// leaseKey names the hash that holds the leases of a key and its fields.
func leaseKey(key string) string { return neighbour(key, leaseSuffix) }

func isLeaseKey(name string) bool {
	end := strings.LastIndex(name, leaseSuffix)
	return end >= 0 && name == leaseKey(name[:end])
}

// leaseField names an entry in the hash of leases.
func leaseField(entry flight.Entry) string {
	if entry.IsField {
		return "f" + entry.Field
	}
	return "k"
}

// revocation ends the loads of some fields of keys, or of all of them if fields is nil.
type revocation struct{ keys, fields []string }

// commands has one for each key, since a cluster may keep them apart.
func (r *revocation) commands(ctx context.Context) (cmds []redis.Cmder) {
	for _, key := range r.keys {
		args := []any{"unlink", leaseKey(key)}
		if r.fields != nil {
			args = []any{"hdel", leaseKey(key), leaseField(flight.Entry{})}
		}
		for _, field := range r.fields {
			args = append(args, leaseField(flight.Entry{Field: field, IsField: true}))
		}
		cmds = append(cmds, redis.NewIntCmd(ctx, args...))
	}
	return cmds
}

// deleting returns the store for a call that may delete keys.
func (s *Store) deleting(keys ...string) *Store { return s.changing(longAgo, keys...) }

// changing returns the store for a call that may give keys the deadline when.
func (s *Store) changing(when expiry.When, keys ...string) *Store {
	return s.revoking(when, revocation{keys: keys})
}

// deletingFields and changingFields are the same for fields.
func (s *Store) deletingFields(key string, fields ...string) *Store {
	return s.changingFields(longAgo, key, fields...)
}

func (s *Store) changingFields(when expiry.When, key string, fields ...string) *Store {
	if len(fields) == 0 {
		return s
	}
	return s.revoking(when, revocation{[]string{key}, fields})
}

// revoking ends this process's claims, and returns a store whose next write ends
// those of other processes, if a write with the deadline when has to.
func (s *Store) revoking(when expiry.When, r revocation) *Store {
	for _, key := range r.keys {
		s.loads.endClaims(key, r.fields)
	}
	if outlastsLease(when) {
		return s
	}
	revoking := *s
	revoking.revocation = &r
	return &revoking
}

func outlastsLease(when expiry.When) bool {
	if at, ok := when.AbsoluteMilli(); ok {
		return at > time.Now().Add(2*leaseLife).UnixMilli() // with room for the server's clock to be ahead
	}
	ttl, _ := when.RelativeMilli()
	return ttl > leaseLife.Milliseconds() || when == expiry.Never() || when == expiry.Keep()
}
