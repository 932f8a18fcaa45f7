// Package typed keeps Go values in a [store.Backend], embedded or on Redis.
// [Keys] keeps one value under each key, and [Hashes] one in each field:
//
//	users := typed.NewKeys[User](backend, nil) // nil is JSON
//	err := users.Set(ctx, "user:ada", User{Name: "Ada"}, expiry.After(time.Hour))
//	ada, err := users.Get(ctx, "user:ada")
//
// A value comes back as it was, or Set refuses it with an [ErrEncode] that names
// the field; see [Codec]. Each read decodes afresh, so callers never share a value.
//
// The backend's errors pass through, and a miss is [store.ErrNotFound]. A value
// that does not decode is an [ErrDecode] that names its key. It is never a miss,
// so no load or update writes over it; Set does.
//
// Keys and fields are the backend's own, so change a deadline with its Expire.
package typed
