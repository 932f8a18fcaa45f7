package transfer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/batch"
	"github.com/wilt/wilt/store/internal/glob"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// Export reads a snapshot, as Save of package store writes it, and writes to w
// the commands that load it into a Redis or Valkey that has field TTLs, in the
// form that redis-cli --pipe takes. It returns what it did, also on an error.
//
// Each chunk of a hash is a MULTI with its deadlines. What has expired by the
// wall clock is left out.
//
// It streams, and stops between batches once ctx is done. A damaged snapshot
// gives store.ErrBadSnapshot; w then holds only whole, verified keys and
// chunks from before the damage.
func Export(ctx context.Context, w io.Writer, r io.Reader, opts Options) (Totals, error) {
	commands := commandWriter{bufio.NewWriterSize(w, 64<<10)}
	e := exporter{ctx: ctx, pattern: opts.pattern()}
	e.out = outbox{write: commands.write, progress: opts.Progress}
	err := e.exportAll(snapshot.NewReader(r))
	return e.out.totals, err
}

type exporter struct {
	ctx     context.Context
	pattern string
	out     outbox

	// The hash being read, unless it is being skipped.
	inHash bool
	chunk  batch.Chunk
	bytes  int
}

func (e *exporter) exportAll(records *snapshot.Reader) error {
	for {
		if err := e.ctx.Err(); err != nil {
			return err
		}
		record, err := records.Next()
		switch {
		case errors.Is(err, io.EOF):
			if err := e.endHash(); err != nil {
				return err
			}
			return e.out.flush()
		case err != nil:
			return err
		case record.Kind == snapshot.Field:
			err = e.addField(record)
		default:
			err = e.addKey(record)
		}
		if err != nil {
			return err
		}
	}
}

func (e *exporter) addKey(record snapshot.Record) error {
	if err := e.endHash(); err != nil {
		return err
	}
	if !glob.Match(e.pattern, record.Name) || e.drop(record) {
		return nil
	}
	chunk := batch.Chunk{Key: record.Name, When: whenOf(record), Value: record.Value}
	if record.Kind == snapshot.String {
		return e.out.add(chunk, true)
	}
	e.inHash, e.chunk, e.bytes = true, chunk, 0
	return nil
}

func (e *exporter) addField(record snapshot.Record) error {
	if !e.inHash || e.drop(record) {
		return nil
	}
	e.chunk.Fields = append(e.chunk.Fields, batch.Field{Name: record.Name, Value: record.Value, When: whenOf(record)})
	e.bytes += len(record.Name) + len(record.Value)
	if !chunkIsFull(len(e.chunk.Fields), e.bytes) {
		return nil
	}
	return e.endChunk()
}

func (e *exporter) endChunk() error {
	chunk := e.chunk
	e.chunk.Fields, e.chunk.Partial, e.bytes = nil, true, 0
	return e.out.add(chunk, !chunk.Partial)
}

func (e *exporter) endHash() error {
	pending := e.inHash && len(e.chunk.Fields) > 0
	e.inHash = false
	if !pending {
		return nil
	}
	return e.endChunk()
}

// drop counts and reports a record that has expired.
func (e *exporter) drop(record snapshot.Record) bool {
	expired := record.HasDeadline && record.Deadline <= time.Now().UnixMilli()
	if expired {
		e.out.totals.Dropped++
	}
	return expired
}

func whenOf(record snapshot.Record) expiry.When {
	if !record.HasDeadline {
		return expiry.Never()
	}
	return expiry.At(time.UnixMilli(record.Deadline))
}
