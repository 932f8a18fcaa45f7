package store

import (
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/shard"
)

// guard lists the states of a key or a field in which a write goes ahead.
type guard struct {
	old                      string
	absent, equal, different bool
}

var (
	always    = &guard{absent: true, equal: true, different: true}
	ifAbsent  = &guard{absent: true}
	ifPresent = &guard{equal: true, different: true}
)

func (g *guard) allowsKey(k *engine.Key) bool {
	switch {
	case !k.Exists():
		return g.absent
	case g.equal == g.different: // so the value does not matter
		return g.equal
	}
	return g.equal == (k.PeekValue() == g.old)
}

func (g *guard) allowsField(k *engine.Key, f *shard.Field) bool {
	switch {
	case !f.Found():
		return g.absent
	case g.equal == g.different:
		return g.equal
	}
	return g.equal == (k.PeekValueOf(f) == g.old)
}
