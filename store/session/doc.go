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
// # What has ended stays ended
//
// scs loads a session when a request begins, and commits it when the request
// ends. If the session was destroyed, revoked or pushed out by the cap in
// between, that commit is dropped without an error. The request itself runs to
// its end as the user.
//
// A login that has ended or expired does not come back under a renewed token
// either. One that is alive survives manager.RenewToken, if the session is
// committed within an hour; but when two requests renew or destroy the same
// token, it ends. The token of a session without a login is refused for an hour
// after it is destroyed, or until the session would have expired if that is later.
//
// # Storage
//
// Users and tokens are any strings, on a cluster too. A logged-in session costs
// two reads to find and two writes to commit, and any other one read and then a
// read and a write. Revoking and destroying work on a full store. Tokens are
// stored as scs passes them: set manager.HashTokenInStore to keep them out of
// the backend and its files.
package session
