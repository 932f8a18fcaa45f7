package remote

import (
	"slices"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// reply is what is left to read of a script's answer. Past the end it gives
// zero values.
type reply struct{ words []string }

// flatten appends the strings and integers of an answer. A nil is empty.
func (r *reply) flatten(answer any) *reply {
	switch answer := answer.(type) {
	case []any:
		for _, element := range answer {
			r.flatten(element)
		}
	case int64:
		r.words = append(r.words, decimal(answer))
	default:
		text, _ := answer.(string)
		r.words = append(r.words, text)
	}
	return r
}

func (r *reply) more() bool { return len(r.words) > 0 }

func (r *reply) text() string {
	if !r.more() {
		return ""
	}
	word := r.words[0]
	r.words = r.words[1:]
	return word
}

func (r *reply) integer() int64 {
	n, _ := strconv.ParseInt(r.text(), 10, 64) // the scripts put only integers here
	return n
}

func (r *reply) flag() bool { return r.text() == "1" }

func (r *reply) result() expiry.Result { return expiry.Result(r.integer()) }

// fields reads what the prelude's describe returns, with those that are absent.
func (r *reply) fields(now int64) []store.Field {
	fields := each(int(r.integer()), func() store.Field { return store.Field{Name: r.text()} })
	for i := range fields {
		fields[i].Value = r.text()
	}
	for i := range fields {
		fields[i].TTL = ttlAt(now, r.integer())
	}
	return fields
}

// livingFields is fields without those that are absent. In the millisecond of
// its deadline, Redis lists a field and yet finds no deadline for it.
func (r *reply) livingFields(now int64) []store.Field {
	return slices.DeleteFunc(r.fields(now), func(f store.Field) bool { return !f.TTL.Exists() })
}

// What stands in for a deadline in a reply, and the first deadline that a
// script cannot report exactly. The prelude has the same.
const (
	absentKey   = -3
	absentField = -2
	forever     = -1
	inexact     = 1 << 53
)

func ttlAt(now, at int64) expiry.TTL {
	switch at {
	case absentKey:
		return expiry.TTLWithout(expiry.NoKey)
	case absentField:
		return expiry.TTLWithout(expiry.NoField)
	case forever:
		return expiry.TTLWithout(expiry.NoDeadline)
	default:
		return expiry.TTLUntilMilli(at, at-now)
	}
}

// each reads n answers.
func each[T any](n int, read func() T) []T {
	answers := make([]T, n)
	for i := range answers {
		answers[i] = read()
	}
	return answers
}

// only turns the answer of a call on several entries into that for one.
func only[T any](answers []T, err error) (T, error) {
	if err != nil {
		var zero T
		return zero, err
	}
	return answers[0], nil
}

// found turns an Item into the answer of a call for which a miss is an error.
func found(item store.Item, err error) (string, expiry.TTL, error) {
	if err == nil && !item.Found() {
		err = store.ErrNotFound
	}
	return item.Value, item.TTL, err
}

func errOf[T any](_ T, err error) error { return err }
