package queue

import (
	"encoding/binary"
	"hash/crc32"
	"net/url"
	"strconv"
)

// This file and index.go are the stored layout, which every later release must read.
// Times are Unix milliseconds.

// keys names a queue's four hashes, which share a hash tag for the sake of a cluster.
type keys struct {
	prefix  string
	jobs    string // the record of each waiting or running job, by id
	index   string // the waiting jobs in order
	running string // the lease of each running job, by id
	dead    string // the dead jobs' records, by a random name, since an id can die twice
}

func keysOf(name string) keys {
	prefix := "queue:{" + url.QueryEscape(name) + "}:"
	return keys{prefix, prefix + "jobs", prefix + "index", prefix + "running", prefix + "dead"}
}

// pack makes every stored value: a checksum, and then each item after its length.
func pack(items ...string) string {
	value := make([]byte, crc32.Size, 32*len(items))
	for _, item := range items {
		value = append(binary.AppendUvarint(value, uint64(len(item))), item...)
	}
	binary.BigEndian.PutUint32(value, crc32.ChecksumIEEE(value[crc32.Size:]))
	return string(value)
}

// unpack returns nil if the value is damaged.
func unpack(value string) []string {
	bytes := []byte(value)
	if len(bytes) < crc32.Size || binary.BigEndian.Uint32(bytes) != crc32.ChecksumIEEE(bytes[crc32.Size:]) {
		return nil
	}
	items := make([]string, 0, min(len(value)/idOffset+4, nodeItems+2)) // enough for any node
	for at := crc32.Size; at < len(bytes); {
		size, n := binary.Uvarint(bytes[at:])
		if at += n; n <= 0 || size > uint64(len(bytes)-at) {
			return nil
		}
		items = append(items, value[at:at+int(size)])
		at += int(size)
	}
	return items
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// number reads what decimal wrote, for which the checksum has vouched.
func number(item string) int64 {
	n, _ := strconv.ParseInt(item, 10, 64)
	return n
}

// record is a waiting or running job.
type record struct {
	id, payload string
	due, serial int64
	attempts    int64 // not counting one that is running, for which the lease stands
}

func (r record) encode() string {
	return pack(decimal(r.due), decimal(r.serial), decimal(r.attempts), r.payload)
}

func decodeRecord(id, value string) (_ record, whole bool) {
	if items := unpack(value); len(items) == 4 {
		return record{id, items[3], number(items[0]), number(items[1]), number(items[2])}, true
	}
	return record{}, false
}

// entry is a job's place in the index. Entries sort as strings: by due time, serial and id.
func (r record) entry() string {
	entry := binary.BigEndian.AppendUint64(nil, uint64(r.due)^1<<63)
	return string(binary.BigEndian.AppendUint32(entry, uint32(r.serial))) + r.id
}

const idOffset = 12 // in an entry

func dueOf(entry string) int64 { return int64(binary.BigEndian.Uint64([]byte(entry[:8])) ^ 1<<63) }

// decodeLease says who runs a job, and until when. A damaged lease has ended.
func decodeLease(value string) (token string, end int64) {
	if items := unpack(value); len(items) == 2 {
		return items[0], number(items[1])
	}
	return "", 0
}
