package engine

import (
	"errors"
	"fmt"
	"io"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// Stage is a store's next contents, in shards that nobody else knows. It is filled
// as of the dawn of time, so what has expired is kept, to be told later.
type Stage struct {
	db    *DB
	group *shard.Group
}

// Stage returns an empty stage.
func (db *DB) Stage() Stage { return Stage{db, db.Group.Stage()} }

func (st Stage) open(key string) shard.Key { return st.group.Open(key, deadline.Earliest) }

// Load adds a snapshot's keys or, after an error, those that came before it. It hands on the
// effects that restore the pending expiries.
func (st Stage) Load(r io.Reader, expiries func(*effect.Effect)) error {
	return st.load(r, func(payload string) error { return eachOfExpiries(payload, expiries) }, nil)
}

// eachOfExpiries decodes a snapshot's record of expiries.
func eachOfExpiries(payload string, fn func(*effect.Effect)) error {
	err := effect.Each(payload, func(e *effect.Effect) error {
		if e.Kind != effect.Listen && e.Kind != effect.Pending && e.Kind != effect.PendingHash {
			return fmt.Errorf("an effect of kind %d", e.Kind)
		}
		fn(e)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: its expiries have %w", snapshot.ErrBad, err)
	}
	return nil
}

// load adds a snapshot's keys. Unless admit is nil, it is asked about each string
// and field, with its bare size and the time of its end. After an error the stage
// has the records that came before.
func (st Stage) load(r io.Reader, expiries func(payload string) error, admit func(bytes int, until deadline.Time) error) error {
	var fields page.Builder
	var key snapshot.Record // the latest that is no field
	putHash := func() {
		if fields.Len() > 0 {
			k := st.open(key.Name)
			k.Put(fields.Build(key.Name, deadlineIn(key), &st.group.Config), "")
		}
	}
	defer putHash()

	for in := snapshot.NewReader(r); ; {
		r, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if r.Kind == snapshot.Expiries {
			if err := expiries(r.Value); err != nil {
				return err
			}
			continue
		}
		if r.Kind == snapshot.Field {
			fields.Add(page.Field{Name: r.Name, Value: r.Value, Deadline: deadlineIn(r)}, &st.group.Config)
		} else {
			putHash()
			key = r
		}
		if r.Kind == snapshot.String {
			k := st.open(r.Name)
			k.PutString(r.Value, deadlineIn(r))
		}
		if admit != nil && r.Kind != snapshot.Hash {
			if err := admit(len(r.Name)+len(r.Value), min(deadlineIn(key), deadlineIn(r))); err != nil {
				return err
			}
		}
	}
}

// Bytes returns the memory that the keys take.
func (st Stage) Bytes() (bytes int64) {
	for sh := range st.group.Each(shard.All) {
		bytes += sh.Bytes()
	}
	return bytes
}

// State returns what a key holds.
func (st Stage) State(key string) change.State {
	k := st.open(key)
	return change.StateOf(k.Object())
}

// Apply makes one change to the keys.
func (st Stage) Apply(e *effect.Effect) error {
	if e.Kind == effect.Flush {
		for sh := range st.group.Each(shard.All) {
			sh.Drop()
		}
		return nil
	}
	var applied bool
	if e.IsField {
		applied = st.applyToField(e)
	} else {
		applied = st.applyToKey(e)
	}
	if !applied {
		return fmt.Errorf("an effect of kind %d does not fit the key %.100q", e.Kind, e.Key)
	}
	return nil
}

// applyToKey lets a deletion find nothing, as applyToField does: in version 1, Restore
// logged the removal of entries that it never let in.
func (st Stage) applyToKey(e *effect.Effect) bool {
	switch k := st.open(e.Key); {
	case e.Kind == effect.Put:
		k.PutString(e.Value, e.Deadline)
	case e.Kind == effect.Delete:
		k.Delete()
	case e.Kind == effect.Append && k.IsString():
		k.Append(e.Value)
	case e.Kind == effect.Reschedule && k.Exists():
		k.SetDeadline(e.Deadline)
	case e.Kind == effect.Copy || e.Kind == effect.Rename:
		source := st.open(e.Value)
		o := source.Object()
		if o == nil {
			return false
		}
		if e.Kind == effect.Copy {
			o = o.Copy(e.Key)
		} else {
			o = o.Clone(e.Key)
			source.Delete()
		}
		k = st.open(e.Key)
		k.Put(o, "")
	default:
		return false
	}
	return true
}

func (st Stage) applyToField(e *effect.Effect) bool {
	k := st.open(e.Key)
	if k.IsString() {
		return false
	}
	switch f := k.Find(e.Field); {
	case e.Kind == effect.Put:
		k.PutField(&f, e.Value, e.Deadline)
	case e.Kind == effect.Delete:
		k.DeleteField(&f)
	case e.Kind == effect.Reschedule && f.Found():
		k.SetFieldDeadline(&f, e.Deadline)
	default:
		return false
	}
	return true
}

// Install ends the stage. It gives the keys to the store, which is empty and which nobody else
// has, unknown to its log. It calls first before anybody can use them, or see them expire. Then it
// evicts what is over the cap.
func (st Stage) Install(first func()) {
	db := st.db
	_ = db.root.Atomically(Scope{AllKeys: true, ReadOnly: true}, func(*Transaction) error { // Nobody has had the store, to close it.
		db.Group.Adopt(st.group)
		first()
		return nil
	})
	if db.Options.Eviction != evict.None {
		db.cap.Evict(db.root.ctx, db.Group.Clock(), shard.Spared{}, shard.Pending{})
	}
}
