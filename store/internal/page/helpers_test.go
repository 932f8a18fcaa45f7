package page

import (
	"hash/maphash"
	"strconv"
	"testing"

	"github.com/wilt/wilt/store/internal/deadline"
)

// fixture drives a table as a shard does.
type fixture struct {
	testing.TB
	Table
	config Config
}

func newFixture(tb testing.TB) *fixture {
	return &fixture{TB: tb, config: Config{Seed: maphash.MakeSeed()}}
}

func names(count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = "n" + strconv.Itoa(i)
	}
	return all
}

func (f *fixture) position(name string) uint32 { return f.config.Hash(name).Position() }

func (f *fixture) find(key string) (*Object, int) { return f.Find(key, f.position(key)) }

func (f *fixture) set(key string, until deadline.Time) {
	f.Insert(NewString(key, "v", until), f.position(key))
}

func (f *fixture) del(key string) {
	f.Helper()
	o, at := f.find(key)
	if o == nil {
		f.Fatalf("key %q is lost", key)
	}
	f.Remove(at)
}

// edit changes a hash, which it creates if need be, and returns it.
func (f *fixture) edit(key, name string, change func(*Object, Location) *Object) *Object {
	o, at := f.find(key)
	if o == nil {
		at = f.Insert(NewHash(key, 0), f.position(key))
	}
	o = f.Edit(at)
	minDeadline := o.MinDeadline()
	_, location := o.Find(name, f.config.Hash(name))
	o = change(o, location)
	f.Store(at, o, minDeadline)
	return o
}

func (f *fixture) hset(key, name, value string) *Object {
	return f.edit(key, name, func(o *Object, at Location) *Object {
		o, _ = o.Put(at, Field{name, value, 1000}, &f.config)
		return o
	})
}

func (f *fixture) hexpire(key, name string, until deadline.Time) {
	f.edit(key, name, func(o *Object, at Location) *Object {
		o.SetFieldDeadline(at, until)
		return o
	})
}

func (f *fixture) hdel(key, name string) *Object {
	return f.edit(key, name, func(o *Object, at Location) *Object { return o.Delete(at, &f.config) })
}

func (f *fixture) check() {
	f.Helper()
	if err := f.Check(&f.config); err != nil {
		f.Fatal(err)
	}
}
