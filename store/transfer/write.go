package transfer

import (
	"fmt"
	"iter"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/batch"
	"github.com/wilt/wilt/store/internal/deadline"
)

// write stores a batch in the destination.
func (c *copier) write(chunks []batch.Chunk) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if peer, ok := batch.PeerOf(c.dst); ok {
		if err := peer.Write(chunks); err != nil {
			return fmt.Errorf("write keys: %w", err)
		}
		return nil
	}
	for _, chunk := range chunks {
		if err := writeChunk(c.dst, chunk); err != nil {
			return keyError("write", chunk.Key, err)
		}
	}
	return nil
}

func writeChunk(dst store.Commands, chunk batch.Chunk) error {
	if len(chunk.Fields) == 0 {
		return dst.Set(chunk.Key, chunk.Value, chunk.When)
	}
	if embedded, ok := dst.(*store.Store); ok {
		return embedded.Update([]string{chunk.Key}, func(tx *store.Tx) error { return writeFields(tx, chunk) })
	}
	return writeFields(dst, chunk)
}

// writeFields is safe to cut short after any call. A hash cannot have a
// deadline before it has a field, so a field that would outlive its key gets
// the key's deadline at first, and its own once the key has one.
func writeFields(dst store.Commands, chunk batch.Chunk) error {
	if !chunk.Partial {
		if _, err := dst.Del(chunk.Key); err != nil {
			return err
		}
	}
	for when, fields := range runs(chunk.Fields) {
		pairs := make([]store.Pair, len(fields))
		for i, field := range fields {
			pairs[i] = store.Pair{Name: field.Name, Value: field.Value}
		}
		if _, err := dst.HMSet(chunk.Key, capped(when, chunk.When), pairs...); err != nil {
			return err
		}
	}
	if _, err := dst.Expire(chunk.Key, chunk.When, expiry.Always); err != nil {
		return err
	}
	for when, fields := range runs(chunk.Fields) {
		if capped(when, chunk.When) == when {
			continue
		}
		if _, err := dst.HMExpire(chunk.Key, when, expiry.Always, namesOf(fields)...); err != nil {
			return err
		}
	}
	return nil
}

// capped returns the earlier of a field's deadline and its key's.
func capped(field, key expiry.When) expiry.When {
	keyDeadline, keyExpires := key.AbsoluteMilli()
	fieldDeadline, fieldExpires := field.AbsoluteMilli()
	if !keyExpires || fieldExpires && fieldDeadline <= keyDeadline {
		return field
	}
	return expiry.At(time.UnixMilli(min(keyDeadline, deadline.MaxField.UnixMilli())))
}

// runs yields each stretch of fields that share a deadline.
func runs(fields []batch.Field) iter.Seq2[expiry.When, []batch.Field] {
	return func(yield func(expiry.When, []batch.Field) bool) {
		for start, end := 0, 0; start < len(fields); start = end {
			for end < len(fields) && fields[end].When == fields[start].When {
				end++
			}
			if !yield(fields[start].When, fields[start:end]) {
				return
			}
		}
	}
}

func namesOf(fields []batch.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}
