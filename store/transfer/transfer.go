package transfer

import "github.com/wilt/wilt/store/internal/batch"

// Options adjusts a transfer. The zero value moves everything, silently.
type Options struct {
	// Pattern selects keys as Scan does. Empty selects all.
	Pattern string
	// Progress is called with the running totals after each batch has gone
	// out, on the goroutine that started the transfer.
	Progress func(Totals)
}

// Totals counts what a transfer has done.
type Totals struct {
	// Keys and Fields count what has been sent. One that a scan of the source
	// yields twice counts twice.
	Keys, Fields int64
	// Dropped counts the keys and fields that were listed but had expired or
	// gone when their turn came. What expires after that counts as sent.
	Dropped int64
}

func (o Options) pattern() string {
	if o.Pattern == "" {
		return "*"
	}
	return o.Pattern
}

// A batch goes out once it reaches either bound.
const (
	batchEntries = 4096
	batchBytes   = 1 << 20
)

// outbox gathers chunks into batches and keeps the totals.
type outbox struct {
	write    func([]batch.Chunk) error
	progress func(Totals)
	totals   Totals

	chunks              []batch.Chunk
	keys, fields, bytes int64 // of chunks
}

// add queues a chunk, which is its key's first or a later one.
func (o *outbox) add(chunk batch.Chunk, first bool) error {
	o.chunks = append(o.chunks, chunk)
	if first {
		o.keys++
	}
	o.fields += int64(len(chunk.Fields))
	o.bytes += int64(len(chunk.Key) + len(chunk.Value))
	for _, field := range chunk.Fields {
		o.bytes += int64(len(field.Name) + len(field.Value))
	}
	if o.keys+o.fields < batchEntries && o.bytes < batchBytes {
		return nil
	}
	return o.flush()
}

func (o *outbox) flush() error {
	if len(o.chunks) == 0 {
		return nil
	}
	if err := o.write(o.chunks); err != nil {
		return err
	}
	o.totals.Keys += o.keys
	o.totals.Fields += o.fields
	o.chunks, o.keys, o.fields, o.bytes = nil, 0, 0, 0
	if o.progress != nil {
		o.progress(o.totals)
	}
	return nil
}

func chunkIsFull(fields, bytes int) bool {
	return fields >= batch.ChunkFields || bytes >= batch.ChunkBytes
}
