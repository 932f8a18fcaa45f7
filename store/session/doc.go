// Package session keeps the sessions of github.com/alexedwards/scs in a
// [store.Backend], embedded or on Redis. It also knows whose they are, so a
// user's sessions can be listed, capped in number and revoked together.
//
//	manager := scs.New()
//	sessions, err := session.New(backend, manager, manager.Codec, session.Options{MaxPerUser: 3})
//	manager.Store = sessions
//
// Then, in handlers behind manager.LoadAndSave:
//
//	err := sessions.LogIn(ctx, "ada")     // once the password is checked
//	user := sessions.User(ctx)            // "" unless logged in
//	err := manager.Destroy(ctx)           // log out here
//	err := sessions.RevokeAll(ctx, user)  // log out everywhere
//
// Only the hash of a token is stored, whatever the manager's settings are. The
// session values whose names begin with "wilt." belong to this package.
//
// # Parallel requests
//
// scs loads a session when a request begins, and commits it when the reply
// begins. A commit stores only the values that its request changed, so requests
// do not undo each other. A login survives parallel renewals, and a slow reply
// does not send a token that is no longer valid; see [ErrStale].
//
// # What has ended stays ended
//
// If a login is destroyed, revoked or pushed out by the cap while a request is in
// flight, the request runs to its end as the user, but its commit does not bring
// the login back, even under a renewed token. On a durable store, the end of a
// login is synced before the call returns. A full store does not prevent it.
package session
