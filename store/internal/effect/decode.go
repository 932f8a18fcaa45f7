package effect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// decoder reads the effects of one frame. Their texts are parts of the payload.
type decoder struct {
	rest    string
	lastKey string
	err     error
}

const maxText = 512 << 20

// next reads an effect into e. rest must not be empty.
func (d *decoder) next(e *Effect) error {
	tag := d.rest[0]
	d.rest = d.rest[1:]
	*e = Effect{Kind: Kind(tag & kindMask), IsField: tag&fieldFlag != 0, KeyGone: tag&keyGoneFlag != 0, Deadline: deadline.Never}
	if e.Kind < Put || e.Kind > Forget {
		return fmt.Errorf("an effect of unknown kind %d", e.Kind)
	}
	if tag&deadlineFlag != 0 {
		zigzag := d.number()
		e.Deadline = deadline.FromUnixMilli(int64(zigzag>>1) ^ -int64(zigzag&1))
		if e.IsField && e.Deadline > deadline.MaxField {
			return errors.New("a field's deadline past the limit")
		}
	}
	if e.Kind.hasKey() {
		if tag&sameKeyFlag == 0 {
			d.lastKey = d.text()
		}
		e.Key = d.lastKey
	}
	if e.IsField {
		e.Field = d.text()
	}
	if e.Kind.hasValue() {
		e.Value = d.text()
	}
	if e.Kind.hasNumber() {
		e.Number = d.number()
	}
	if e.Kind == PendingHash {
		e.Hash = d.hash(e.Key)
	}
	return d.err
}

// Each hands fn the effects of a payload, one at a time in the same Effect, up to the
// first error.
func Each(payload string, fn func(*Effect) error) (err error) {
	var e Effect
	for in := (decoder{rest: payload}); in.rest != "" && err == nil; {
		if err = in.next(&e); err == nil {
			err = fn(&e)
		}
	}
	return err
}

// hash reads fields into a hash that belongs to no store.
func (d *decoder) hash(key string) *page.Object {
	config := &page.Config{Seed: maphash.MakeSeed()}
	o := page.NewHash(key, 0)
	for count := d.number(); count > 0 && d.err == nil; count-- {
		f := page.Field{Name: d.text(), Value: d.text(), Deadline: deadline.Never}
		_, spot := o.Find(f.Name, config.Hash(f.Name))
		o, _ = o.Put(spot, f, config)
	}
	return o
}

var errIncomplete = errors.New("an incomplete effect")

func (d *decoder) number() uint64 {
	n, width := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	if width <= 0 {
		d.err = errIncomplete
		return 0
	}
	d.rest = d.rest[width:]
	return n
}

func (d *decoder) text() string {
	length := d.number()
	if length > uint64(min(len(d.rest), maxText)) {
		d.err = errIncomplete
		return ""
	}
	text := d.rest[:length]
	d.rest = d.rest[length:]
	return text
}
