package remote

import (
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

// revocation ends the loads of some fields of a key, or of all of it if fields is nil.
type revocation struct {
	key    string
	fields []string
}

func (r revocation) command(s *Store) redis.Cmder {
	if r.fields == nil {
		return redis.NewIntCmd(s.ctx, "unlink", leaseKey(r.key))
	}
	args := []any{"hdel", leaseKey(r.key), leaseField(flight.Entry{})}
	for _, field := range r.fields {
		args = append(args, leaseField(flight.Entry{Field: field, IsField: true}))
	}
	return redis.NewIntCmd(s.ctx, args...)
}

// deleting returns the store for a call that may delete keys.
func (s *Store) deleting(keys ...string) *Store { return s.changing(longAgo, keys...) }

// changing ends this process's claims on keys, and returns the store for a call
// that may give them the deadline when.
func (s *Store) changing(when expiry.When, keys ...string) *Store {
	for _, key := range keys {
		s.loads.endClaims(key, nil)
	}
	if outlastsLease(when) {
		return s
	}
	revoking := *s
	revoking.revocations = make([]revocation, len(keys))
	for i, key := range keys {
		revoking.revocations[i].key = key
	}
	return &revoking
}

// deletingFields and changingFields are the same for fields.
func (s *Store) deletingFields(key string, fields ...string) *Store {
	return s.changingFields(longAgo, key, fields...)
}

func (s *Store) changingFields(when expiry.When, key string, fields ...string) *Store {
	if len(fields) == 0 {
		return s
	}
	if s.loads.endClaims(key, fields); outlastsLease(when) {
		return s
	}
	revoking := *s
	revoking.revocations = []revocation{{key, fields}}
	return &revoking
}

func outlastsLease(when expiry.When) bool {
	if at, ok := when.AbsoluteMilli(); ok {
		return at > time.Now().Add(2*leaseLife).UnixMilli() // with room for the server's clock to be ahead
	}
	ttl, _ := when.RelativeMilli()
	return ttl > leaseLife.Milliseconds() || when == expiry.Never() || when == expiry.Keep()
}
