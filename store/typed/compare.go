package typed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

// loss says which part of a value would not come back, and why. It quotes no
// value but a map's key, since errors end up in logs.
type loss struct{ path, why string }

func (l *loss) Error() string {
	if l.path == "" {
		return "it " + l.why
	}
	return strings.TrimPrefix(l.path, ".") + " " + l.why
}

func (l *loss) under(step string) *loss {
	l.path = step + l.path
	return l
}

func lossIf(lost bool, why string) *loss {
	if lost {
		return &loss{why: why}
	}
	return nil
}

const changes = "would not come back as it is"

// compare returns the first difference between a value and what JSON makes of it.
// An empty slice or map counts as a nil one.
func compare(was, is reflect.Value) *loss { return comparison{}.values(was, is) }

// comparison holds the pairs of pointers that have been followed, since unexported
// ones can form a cycle.
type comparison map[[2]reflect.Value]bool

func (c comparison) values(was, is reflect.Value) *loss {
	if was.CanInterface() && encodesItself(was.Type()) {
		return lossIf(!bytes.Equal(marshal(was), marshal(is)), changes)
	}
	switch was.Kind() {
	case reflect.String:
		if !utf8.ValidString(was.String()) {
			return lossIf(!was.Equal(is), "is not UTF-8; use a []byte")
		}
	case reflect.Interface, reflect.Pointer:
		return c.targets(was.Elem(), is.Elem())
	case reflect.Slice, reflect.Array:
		return c.elements(was, is)
	case reflect.Map:
		return c.entries(was, is)
	case reflect.Struct:
		return c.fields(was, is)
	case reflect.Func:
		return lossIf(was.IsNil() != is.IsNil(), changes)
	}
	return lossIf(!was.Equal(is), changes)
}

func (c comparison) targets(was, is reflect.Value) *loss {
	switch {
	case !was.IsValid() || !is.IsValid():
		return lossIf(was.IsValid() != is.IsValid(), changes)
	case was.Type() != is.Type():
		return &loss{why: fmt.Sprintf("is of type %v in an interface, and would come back as %v", was.Type(), is.Type())}
	case was.CanAddr():
		pair := [2]reflect.Value{was, is}
		if c[pair] {
			return nil
		}
		c[pair] = true
	}
	return c.values(was, is)
}

func (c comparison) elements(was, is reflect.Value) *loss {
	if was.Len() != is.Len() {
		return &loss{why: changes}
	}
	if was.Type() == reflect.TypeFor[[]byte]() {
		return lossIf(!bytes.Equal(was.Bytes(), is.Bytes()), changes)
	}
	for i := range was.Len() {
		if lost := c.values(was.Index(i), is.Index(i)); lost != nil {
			return lost.under(fmt.Sprintf("[%d]", i))
		}
	}
	return nil
}

func (c comparison) entries(was, is reflect.Value) *loss {
	find := is.MapIndex
	if was.CanInterface() && encodesItself(was.Type().Key()) {
		byText := map[string]reflect.Value{}
		for key, value := range is.Seq2() {
			byText[string(marshal(key))] = value
		}
		find = func(key reflect.Value) reflect.Value { return byText[string(marshal(key))] }
	}
	for key, value := range was.Seq2() {
		var lost *loss
		if back := find(key); back.IsValid() {
			lost = c.values(value, back)
		} else if key.Kind() == reflect.String && !utf8.ValidString(key.String()) {
			lost = &loss{why: "has a key that is not UTF-8"}
		} else {
			lost = &loss{why: changes}
		}
		if lost != nil {
			return lost.under(fmt.Sprintf("[%q]", fmt.Sprint(key)))
		}
	}
	return lossIf(was.Len() != is.Len(), changes)
}

func (c comparison) fields(was, is reflect.Value) *loss {
	for i := range was.NumField() {
		field := was.Type().Field(i)
		if leftOut(field) {
			continue
		}
		if lost := c.values(was.Field(i), is.Field(i)); lost != nil {
			if !field.IsExported() && !field.Anonymous {
				lost = &loss{why: "is unexported, and would be lost; export it, or tag it `json:\"-\"`"}
			}
			return lost.under("." + field.Name)
		}
	}
	return nil
}

// marshal encodes a value by the methods of its pointer. One that fails gives nil.
func marshal(value reflect.Value) []byte {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	encoded, _ := json.Marshal(pointer.Interface())
	return encoded
}
