package session

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"
)

// Manager is what a [Store] calls of an *scs.SessionManager.
type Manager interface {
	Token(ctx context.Context) string
	RenewToken(ctx context.Context) error
	Commit(ctx context.Context) (token string, expiry time.Time, err error)
	GetString(ctx context.Context, key string) string
	Put(ctx context.Context, key string, value any)
	Remove(ctx context.Context, key string)
	Clear(ctx context.Context) error
}

// Codec is an scs.Codec.
type Codec interface {
	Encode(deadline time.Time, values map[string]any) ([]byte, error)
	Decode(data []byte) (deadline time.Time, values map[string]any, err error)
}

// setting returns a pointer to a field of the manager, or nil if it has no such
// field. Reflection keeps scs out of the go.mod of programs that have no sessions.
func setting[T any](manager Manager, name string) *T {
	fields := reflect.Indirect(reflect.ValueOf(manager))
	if fields.Kind() != reflect.Struct {
		return nil
	}
	field := fields.FieldByName(name)
	if !field.CanSet() {
		return nil
	}
	pointer, _ := field.Addr().Interface().(*T)
	return pointer
}

// ignoreStale keeps ErrStale from the manager's ErrorFunc. Only an error stops
// LoadAndSave from sending a cookie, and this one is no reason to fail the reply.
// It runs when scs first calls the store, since ErrorFunc may be set after New.
func (s *Store) ignoreStale() {
	errorFunc := setting[func(http.ResponseWriter, *http.Request, error)](s.manager, "ErrorFunc")
	if errorFunc == nil {
		return
	}
	report := *errorFunc
	*errorFunc = func(w http.ResponseWriter, r *http.Request, err error) {
		if !errors.Is(err, ErrStale) {
			report(w, r, err)
		}
	}
}
