package remote

import "time"

// LeaseKey lets a test look at a lease with its own client.
var LeaseKey = leaseKey

// RenewLeasesEvery must come before the store's first load.
func (s *Store) RenewLeasesEvery(d time.Duration) { s.loads.renewal = d }
