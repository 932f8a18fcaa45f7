package session

import (
	"cmp"
	"encoding/json"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// loginState is a login that is active or parked.
type loginState struct {
	version
	Field   string // its name in the user's hash; "" while no token is valid
	Deletes int    // how many have had no commit; above zero, the login is parked
	From    string // the Field that it was parked from
}

// userTx is a transaction on a user's two hashes.
type userTx struct {
	store.Commands
	active, parked string
}

func (s *Store) withUser(backend store.Backend, user string, fn func(userTx) error) error {
	active, parked := s.userKeys(user)
	return backend.Atomically([]string{active, parked}, func(tx store.Commands) error {
		return fn(userTx{tx, active, parked})
	})
}

// find returns the state of a login, which is likely to be under the given field.
// It gives store.ErrNotFound if the login has ended.
func (tx userTx) find(id, field string) (state loginState, _ error) {
	value, ttl, err := tx.HGetWithTTL(tx.active, field)
	if unlessNotFound(err) != nil {
		return state, err
	}
	if data := after(id, value); data != nil {
		return loginState{version: version{data, ttl.Deadline()}, Field: field}, nil
	}
	parked, err := tx.HMGet(tx.parked, id, id+stateSuffix)
	if err != nil {
		return state, err
	}
	if parked[0].Found() && parked[1].Found() {
		err = json.Unmarshal([]byte(parked[1].Value), &state)
		return state, err
	}
	sessions, err := tx.HGetAllWithTTL(tx.active)
	for field, item := range sessions {
		if data := after(id, item.Value); data != nil {
			return loginState{version: version{data, item.TTL.Deadline()}, Field: field}, nil
		}
	}
	return state, cmp.Or(err, store.ErrNotFound)
}

func (tx userTx) put(id string, state loginState) error {
	if state.Deletes == 0 {
		_, err := tx.HSet(tx.active, state.Field, id+string(state.Data), expiry.At(state.Until))
		return err
	}
	encoded, err := json.Marshal(state)
	if err == nil {
		_, err = tx.HMSet(tx.parked, expiry.After(longestRequest),
			store.Pair{Name: id, Value: state.From}, store.Pair{Name: id + stateSuffix, Value: string(encoded)})
	}
	return err
}

// take is find, and removes the login.
func (tx userTx) take(id, field string) (state loginState, found bool, _ error) {
	state, err := tx.find(id, field)
	if found = err == nil; found && state.Deletes == 0 {
		_, err = tx.HDel(tx.active, state.Field)
	}
	if unlessNotFound(err) == nil {
		_, err = tx.HDel(tx.parked, id, id+stateSuffix)
	}
	return state, found, err
}

// revoke ends a login, and returns its session as it last was.
func (s *Store) revoke(backend store.Backend, l login) (last version, err error) {
	err = s.withUser(backend, l.user, func(tx userTx) error {
		state, _, err := tx.take(l.id, "")
		last = state.version
		return err
	})
	return last, err
}
