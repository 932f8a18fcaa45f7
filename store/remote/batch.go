package remote

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store/internal/batch"
)

// peer is the [batch.Peer] of a Store. It runs one script per key, since the
// keys may be in any slots, and sends them all in one pipeline.
type peer struct{ *Store }

// smallBytes bounds what Read takes of one key, and so the size of its reply.
const smallBytes = 64 << 10

func (p peer) Read(keys []string) (chunks []batch.Chunk, rest []string, err error) {
	limits := []string{strconv.Itoa(batch.ChunkFields), strconv.Itoa(smallBytes)}
	replies, err := p.evalEach(readChunkScript, keys, each(len(keys), func() []string { return limits }))
	if err != nil {
		return nil, nil, err
	}
	for i, key := range keys {
		r := replies[i]
		if !r.flag() {
			rest = append(rest, key)
			continue
		}
		chunk := batch.Chunk{Key: key, When: ttlAt(0, r.integer()).When(), Value: r.text()}
		for _, f := range r.livingFields(0) {
			chunk.Fields = append(chunk.Fields, batch.Field{Name: f.Name, Value: f.Value, When: f.TTL.When()})
		}
		chunks = append(chunks, chunk)
	}
	return chunks, rest, nil
}

// A hash is left to ordinary calls if a field of it is just expiring, since one
// with no fields would pass for a string.
var readChunkScript = newScript(reads, `
local found, deadline, room = kind(key), keyDeadline(key), tonumber(ARGV[2])
if deadline == INEXACT then return {0} end
if found == 'string' and call('STRLEN', key) <= room then return {1, deadline, call('GET', key)} end
local fields = found == 'hash' and fewFields(key, tonumber(ARGV[1]))
if not fields or not fields[1] or fieldDeadline(fields[1]) == ABSENT_FIELD or not fits(key, fields, room) then return {0} end
return {1, deadline, '', describe(key, fields)}`)

func (p peer) Write(chunks []batch.Chunk) (err error) {
	keys, args := make([]string, len(chunks)), make([][]string, len(chunks))
	for i, chunk := range chunks {
		keys[i] = chunk.Key
		if args[i], err = encodeChunk(chunk); err != nil {
			return fmt.Errorf("key %q: %w", chunk.Key, err)
		}
	}
	_, err = p.evalEach(writeChunkScript, keys, args)
	return err
}

// encodeChunk returns the arguments that the prelude's writeChunk takes.
func encodeChunk(chunk batch.Chunk) ([]string, error) {
	when, err := encodeWhen(chunk.When, lastForKey)
	if err != nil {
		return nil, err
	}
	words, whens := make([]string, 0, 2*len(chunk.Fields)), make([]string, len(chunk.Fields))
	for i, field := range chunk.Fields {
		words = append(words, field.Name, field.Value)
		if whens[i], err = encodeWhen(field.When, lastForField); err != nil {
			return nil, err
		}
	}
	return slices.Concat([]string{when, chunk.Value, strconv.FormatBool(chunk.Partial)}, counted(words), counted(whens)), nil
}

// counted returns a list as the prelude's takeList takes it.
func counted(list []string) []string { return append([]string{strconv.Itoa(len(list))}, list...) }

// The key's deadline is set with every chunk, because the hash may have expired
// or emptied since the last one.
var writeChunkScript = newScript(writes, `
writeChunk(key, {})
return {1}`)

// evalEach runs p once for each key, with that key's arguments. Those that the
// pipeline fails to run go again one by one.
func (s *Store) evalEach(p *script, keys []string, args [][]string) ([]*reply, error) {
	cmds, pipe := make([]*redis.Cmd, len(keys)), s.client.Pipeline()
	for _, command := range []func(*script, []string, []string) *redis.Cmd{s.byDigest, s.bySource} {
		for i, key := range keys {
			if cmds[i] == nil || unloaded(cmds[i].Err()) {
				cmds[i] = command(p, []string{key}, args[i])
				_ = pipe.Process(s.ctx, p.effect.guard(cmds[i])) // only queues it
			}
		}
		if _, err := pipe.Exec(s.ctx); err != nil && !unloaded(err) && !isPassing(err) {
			return nil, s.translate(err)
		}
	}
	replies := make([]*reply, len(keys))
	for i, cmd := range cmds {
		err := s.translate(cmd.Err())
		if replies[i] = new(reply).flatten(cmd.Val()); isPassing(err) {
			replies[i], err = s.eval(p, keys[i:i+1], args[i]...)
		}
		if err != nil {
			return nil, err
		}
	}
	return replies, nil
}
