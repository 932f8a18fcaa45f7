package transfer

import (
	"bufio"
	"strconv"

	"github.com/wilt/wilt/store/internal/batch"
)

// commandWriter writes chunks as Redis commands.
type commandWriter struct{ out *bufio.Writer }

func (w commandWriter) write(chunks []batch.Chunk) error {
	for _, chunk := range chunks {
		if len(chunk.Fields) > 0 {
			w.writeFields(chunk)
		} else if deadline, ok := chunk.When.AbsoluteMilli(); ok {
			w.command("SET", chunk.Key, chunk.Value, "PXAT", decimal(deadline))
		} else {
			w.command("SET", chunk.Key, chunk.Value)
		}
	}
	return w.out.Flush()
}

// writeFields writes a transaction, so that neither a stream that breaks off
// nor a server that refuses HPEXPIREAT leaves a field without its deadline. The
// key's deadline goes with every chunk, because the hash may have expired or
// emptied since the last one.
func (w commandWriter) writeFields(chunk batch.Chunk) {
	w.command("MULTI")
	if !chunk.Partial {
		w.command("UNLINK", chunk.Key)
	}
	hset := []string{"HSET", chunk.Key}
	for _, field := range chunk.Fields {
		hset = append(hset, field.Name, field.Value)
	}
	w.command(hset...)
	for when, fields := range runs(chunk.Fields) {
		if deadline, ok := when.AbsoluteMilli(); ok {
			head := []string{"HPEXPIREAT", chunk.Key, decimal(deadline), "FIELDS", strconv.Itoa(len(fields))}
			w.command(append(head, namesOf(fields)...)...)
		}
	}
	if deadline, ok := chunk.When.AbsoluteMilli(); ok {
		w.command("PEXPIREAT", chunk.Key, decimal(deadline))
	}
	w.command("EXEC")
}

// command writes an array of bulk strings, and leaves its error for Flush to return.
func (w commandWriter) command(args ...string) {
	w.out.WriteString("*" + strconv.Itoa(len(args)) + "\r\n")
	for _, arg := range args {
		w.out.WriteString("$" + strconv.Itoa(len(arg)) + "\r\n")
		w.out.WriteString(arg)
		w.out.WriteString("\r\n")
	}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
