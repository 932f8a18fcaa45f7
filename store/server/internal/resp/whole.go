package resp

// whole takes the usual command in one pass: an array that has all arrived, and
// is well formed and within the limits. For anything else it takes nothing and
// returns nil, and the general reader decides.
func (r *Reader) whole(limits Limits) []string {
	seen, _ := r.in.Peek(r.in.Buffered())
	count, at := plainHeader(seen, 0, '*')
	if count < 0 || count > limits.Args {
		return nil
	}
	bounds := r.ends // the start and the end of each argument
	for range count {
		size, start := plainHeader(seen, at, '$')
		end := start + size
		if size < 0 || size > limits.BulkBytes || !endsLine(seen, end) {
			return nil
		}
		bounds, at = append(bounds, start, end), end+len("\r\n")
	}
	if at > limits.CommandBytes || count == 0 {
		return nil
	}
	text := string(seen[:at])
	_, _ = r.in.Discard(at)
	for i := 0; i < len(bounds); i += 2 {
		r.args = append(r.args, text[bounds[i]:bounds[i+1]])
	}
	r.ends = bounds
	return r.args
}

// plainHeader reads a line such as "$12\r\n" from seen[at:], and returns its
// number, or -1, and where the next line starts.
func plainHeader(seen []byte, at int, kind byte) (n, next int) {
	if at >= len(seen) || seen[at] != kind {
		return -1, 0
	}
	first := at + 1
	for at = first; at < len(seen) && seen[at]-'0' <= 9 && n < BufferBytes; at++ {
		n = n*10 + int(seen[at]-'0')
	}
	if at == first || seen[first] == '0' && at > first+1 || !endsLine(seen, at) {
		return -1, 0
	}
	return n, at + len("\r\n")
}

func endsLine(seen []byte, at int) bool {
	return at+1 < len(seen) && seen[at] == '\r' && seen[at+1] == '\n'
}

// Ahead waits for input, and appends the second argument, which is usually a key,
// of the commands that have arrived, up to the capacity of keys. It takes nothing,
// and the bytes are valid until the next call of Next.
func (r *Reader) Ahead(keys [][]byte) (_ [][]byte, commands int) {
	_, _ = r.in.Peek(1) // Next will meet the error again
	seen, _ := r.in.Peek(r.in.Buffered())
	for at := 0; commands < cap(keys); commands++ {
		var count int
		if count, at = plainHeader(seen, at, '*'); count < 0 {
			break
		}
		for i := range count {
			size, start := plainHeader(seen, at, '$')
			if at = start + size + len("\r\n"); size < 0 || at > len(seen) {
				return keys, commands
			}
			if i == 1 {
				keys = append(keys, seen[start:start+size])
			}
		}
	}
	return keys, commands
}
