package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

var riskyTypes sync.Map // reflect.Type -> bool

// isRisky reports whether JSON can change a value of type t, other than by
// replacing text that is not UTF-8.
func isRisky(t reflect.Type) bool {
	if risky, ok := riskyTypes.Load(t); ok {
		return risky.(bool)
	}
	risky := typeWalk{}.risky(t)
	riskyTypes.Store(t, risky)
	return risky
}

// typeWalk holds the types that have been seen, since a type can contain itself.
type typeWalk map[reflect.Type]bool

func (seen typeWalk) risky(t reflect.Type) bool {
	if seen[t] || encodesItself(t) {
		return false
	}
	seen[t] = true
	if marshals(t) || unmarshals(t) || t == reflect.TypeFor[json.Number]() {
		return true
	}
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Pointer:
		switch t.Elem().Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			return true // a pointer to nil is null, too
		}
		return seen.risky(t.Elem())
	case reflect.Slice, reflect.Array:
		return seen.risky(t.Elem())
	case reflect.Map:
		// A map's values have no address, and so miss the methods of their pointers.
		return seen.risky(t.Key()) || seen.risky(t.Elem()) || needsAddress(t.Elem())
	case reflect.Struct:
		return seen.riskyFields(t, map[string]bool{})
	}
	return false
}

// riskyFields adds the JSON names of a struct's fields to names. Of two fields
// with one name, at most one is stored.
func (seen typeWalk) riskyFields(t reflect.Type, names map[string]bool) bool {
	for i := range t.NumField() {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case leftOut(field):
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			if marshals(field.Type) || seen.riskyFields(field.Type, names) {
				return true
			}
		case !field.IsExported(), field.Anonymous && field.Type.Kind() == reflect.Pointer,
			names[cmp.Or(name, field.Name)], seen.risky(field.Type):
			return true
		default:
			names[cmp.Or(name, field.Name)] = true
		}
	}
	return false
}

// needsAddress reports whether a t holds a value that only its pointer can marshal.
func needsAddress(t reflect.Type) bool {
	switch {
	case marshals(t):
		return !t.Implements(jsonMarshaler) && !t.Implements(textMarshaler)
	case t.Kind() == reflect.Array:
		return needsAddress(t.Elem())
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			if field := t.Field(i); !leftOut(field) && needsAddress(field.Type) {
				return true
			}
		}
	}
	return false
}

func leftOut(field reflect.StructField) bool {
	return field.Tag.Get("json") == "-" || field.Name == "_" || field.Type.Size() == 0
}

var (
	jsonMarshaler   = reflect.TypeFor[json.Marshaler]()
	jsonUnmarshaler = reflect.TypeFor[json.Unmarshaler]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
)

func marshals(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(jsonMarshaler) || p.Implements(textMarshaler)
}

func unmarshals(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(jsonUnmarshaler) || p.Implements(textUnmarshaler)
}

// encodesItself reports whether t has methods for both ways. Those of an embedded
// field do not count, since they know nothing of the fields beside it.
func encodesItself(t reflect.Type) bool {
	if !marshals(t) || !unmarshals(t) {
		return false
	}
	if t.Kind() == reflect.Struct {
		for i := range t.NumField() {
			if field := t.Field(i); field.Anonymous &&
				(marshals(field.Type) || field.Type.Implements(jsonMarshaler) || field.Type.Implements(textMarshaler)) {
				return false
			}
		}
	}
	return true
}
