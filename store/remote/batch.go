package remote

import (
	"fmt"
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
	cmds, err := p.evalEach(readChunkScript, keys, each(len(keys), func() []string { return limits }))
	if err != nil {
		return nil, nil, err
	}
	for i, key := range keys {
		r := reply{cmds[i].Val()}
		if !r.more() {
			rest = append(rest, key)
			continue
		}
		chunk := batch.Chunk{Key: key, When: ttlAt(0, r.integer()).When(), Value: r.text()}
		for r.more() {
			chunk.Fields = append(chunk.Fields, batch.Field{Name: r.text(), Value: r.text(), When: ttlAt(0, r.integer()).When()})
		}
		chunks = append(chunks, chunk)
	}
	return chunks, rest, nil
}

var readChunkScript = newScript(reads, `
local maxFields, room = tonumber(ARGV[1]), tonumber(ARGV[2])
local found, keyDeadline = kind(key), call('PEXPIRETIME', key)
if keyDeadline >= INEXACT then return {} end
if found == 'string' and call('STRLEN', key) <= room then return {keyDeadline, call('GET', key)} end
if found ~= 'hash' or call('HLEN', key) > maxFields then return {} end
local reply = {keyDeadline, ''}
for _, field in ipairs(call('HKEYS', key)) do
  local deadline = fieldDeadline(field)
  if deadline then
    room = room - #field - call('HSTRLEN', key, field)
    if room < 0 then return {} end
    local n = #reply
    reply[n + 1], reply[n + 2], reply[n + 3] = field, call('HGET', key, field), deadline
  end
end
return #reply > 2 and reply or {}`)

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

func encodeChunk(chunk batch.Chunk) ([]string, error) {
	when, err := encodeWhen(chunk.When, lastForKey)
	if err != nil {
		return nil, err
	}
	args := append(make([]string, 0, 3+3*len(chunk.Fields)), when, chunk.Value, strconv.FormatBool(chunk.Partial))
	for _, field := range chunk.Fields {
		when, err := encodeWhen(field.When, lastForField)
		if err != nil {
			return nil, err
		}
		args = append(args, field.Name, field.Value, when)
	}
	return args, nil
}

// The key's deadline is set with every chunk, because the hash may have expired
// or emptied since the last one. A server that is full or too old refuses
// before the old key is given up: the first through the "#!lua" line, the
// second at the probe.
var writeChunkScript = scriptOf(writes, "#!lua\n"+prelude+`
if #ARGV == 3 then
  setString(key, ARGV[2], ARGV[1])
  return {}
end
local probe = redis.pcall('HPEXPIRETIME', key, 'FIELDS', 1, ARGV[4])
if probe.err and not probe.err:find('WRONGTYPE') then return probe end
if ARGV[3] == 'true' then open('hash') else call('UNLINK', key) end
for i = 4, #ARGV, 3 do setField(ARGV[i], ARGV[i + 1], ARGV[i + 2]) end
expireKey(ARGV[1])
return {}`)

// evalEach runs p once for each key, with that key's arguments.
func (s *Store) evalEach(p *script, keys []string, args [][]string) ([]*redis.StringSliceCmd, error) {
	cmds, pipe := make([]*redis.StringSliceCmd, len(keys)), s.client.Pipeline()
	for _, command := range []func(*script, []string, []string) *redis.StringSliceCmd{s.byDigest, s.bySource} {
		for i, key := range keys {
			if cmds[i] == nil || unloaded(cmds[i].Err()) {
				cmds[i] = command(p, []string{key}, args[i])
				_ = pipe.Process(s.ctx, p.effect.guard(cmds[i])) // only queues it
			}
		}
		if _, err := pipe.Exec(s.ctx); err != nil && !unloaded(err) {
			return nil, s.translate(err)
		}
	}
	for _, cmd := range cmds {
		if err := cmd.Err(); err != nil {
			return nil, s.translate(err)
		}
	}
	return cmds, nil
}
