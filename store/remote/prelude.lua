-- The helpers of the scripts. A script gets those paragraphs that it uses, since
-- the server builds each of them anew on every run. Four facts shape them all:
--   * A script is not rolled back, so whatever can refuse it comes before its
--     first write: see write and flush.
--   * While a slot migrates, the server refuses to touch a key that is not
--     there. So only the last write to a key may remove it.
--   * Numbers are doubles, so counters and key deadlines travel as text.
--   * unpack takes only a few thousand values, so fields go in batches.
-- Every script has call, which is redis.call, key, the first of KEYS, and mayWrite.
-- A when is an expiry.When, as encodeWhen spells it.

-- The values of expiry.Result.
local NO_KEY, NO_FIELD, NO_DEADLINE, NOT_MET, UPDATED, DELETED = 0, 1, 2, 3, 4, 5

-- What stands in for a deadline in a reply. The last two are the server's own.
local ABSENT_KEY, ABSENT_FIELD, FOREVER = -3, -2, -1

-- From here on a double skips milliseconds.
local INEXACT = 2 ^ 53

local BATCH = 1000

-- The most fields that are always counted by listing them.
local LISTED = 512

-- The server's clock stands still during a script.
local clock
local function now()
  if not clock then
    local time = call('TIME')
    clock = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return clock
end

-- Queues a command for flush, which follows a script that has returned.
local queued = {}
local function write(...) queued[#queued + 1] = {...} end

-- A command that an ACL forbids is called first, to fail in the server's words.
-- A server that cannot be asked has no ACLs.
local function flush()
  for i = 2, redis.acl_check_cmd and #queued or 0 do
    local command, previous = queued[i], queued[i - 1]
    local alike = command[1] == previous[1] and command[2] == previous[2]
    if not alike and not redis.acl_check_cmd(unpack(command)) then call(unpack(command)) end
  end
  for i = 1, #queued do call(unpack(queued[i])) end
end

-- Returns the milliseconds of a relative when, or nil for any other.
local function ttlOf(when) return when:byte() == 43 and when:sub(2) or nil end

local function isDue(when)
  return when == '1' or when ~= 'never' and when ~= 'keep' and not ttlOf(when) and tonumber(when) <= now()
end

-- Returns what when makes of a deadline.
local function resolve(when, deadline)
  if when == 'never' then return FOREVER end
  if when == 'keep' then return deadline end
  return ttlOf(when) and now() + ttlOf(when) or tonumber(when)
end

-- Judges an expiry.Cond, as in 'XX|GT', for an entry with this deadline.
local function isMet(cond, deadline, when)
  if cond == 'Always' then return true end
  local old, new = deadline, resolve(when, deadline)
  if old == FOREVER then old = math.huge end
  if new == FOREVER then new = math.huge end
  return not (cond:find('NX') and deadline ~= FOREVER or cond:find('XX') and deadline == FOREVER
    or cond:find('GT') and new <= old or cond:find('LT') and new >= old)
end

-- Returns the names of a hash's living fields: all, or else at least enough. If
-- they are far between, HRANDFIELD makes a master of Redis sweep the hash, so that
-- the next call has no backlog to go through. What it picks may have expired.
local function livingFields(name, enough)
  local fields, seen, cursor, pages = {}, {}, '0', 0
  repeat
    pages = pages + 1
    if pages == 8 and not call('HRANDFIELD', name) and call('HLEN', name) == 0 then break end
    local page = call('HSCAN', name, cursor, 'COUNT', math.max(enough, 100), 'NOVALUES')
    for _, field in ipairs(page[2]) do
      if not seen[field] then seen[field], fields[#fields + 1] = true, field end
    end
    cursor = page[1]
  until #fields >= enough or cursor == '0'
  return fields
end

-- Reports whether a hash has a living field, and refuses another type. A hash
-- with none has ended, though the server has yet to notice.
local function hasFields(name)
  local page = call('HSCAN', name, '0', 'COUNT', '1', 'NOVALUES')
  return page[2][1] ~= nil or page[1] ~= '0' and #livingFields(name, 1) > 0
end

-- Returns the type of a key, which is 'none' for a hash that has ended.
local function kind(name)
  local found = call('TYPE', name).ok
  return found == 'hash' and not hasFields(name) and 'none' or found
end

-- Reports whether a key that the server has listed exists. One that the user may
-- not read, or that a cluster has yet to hand over, is taken at the server's word.
local function isListed(name)
  if redis.acl_check_cmd and not redis.acl_check_cmd('TYPE', name) then return true end
  return select(2, pcall(kind, name)) ~= 'none'
end

local function keyDeadline(name) return math.min(call('PEXPIRETIME', name), INEXACT) end

local function expireKey(name, when)
  if when == 'never' then
    write('PERSIST', name)
  elseif when ~= 'keep' then
    write(ttlOf(when) and 'PEXPIRE' or 'PEXPIREAT', name, ttlOf(when) or when)
  end
end

-- Returns the key's string or false, and refuses another type.
local function getString()
  local value = redis.pcall('GET', key)
  if type(value) ~= 'table' then return value end
  return kind(key) ~= 'none' and call('GET', key)
end

-- A key that has not existed may be a hash that has ended, whose deadline is
-- not to be kept.
local function setString(name, value, when, existed)
  if when == 'keep' and existed then
    write('SET', name, value, 'KEEPTTL')
  elseif when == 'keep' or when == 'never' then
    write('SET', name, value)
  else
    write('SET', name, value, ttlOf(when) and 'PX' or 'PXAT', ttlOf(when) or when)
  end
end

-- Asks HMGET or HPEXPIRETIME of any number of fields. Only a field that the
-- second finds may be written to as if it were there: Redis would count or
-- revive an expired one. A server that is too old stops here too.
local function perField(command, name, fields)
  local all
  for first = 1, #fields, BATCH do
    local last = math.min(first + BATCH - 1, #fields)
    local part = command == 'HMGET' and call(command, name, unpack(fields, first, last))
      or call(command, name, 'FIELDS', last - first + 1, unpack(fields, first, last))
    if all then
      for i = 1, #part do all[first + i - 1] = part[i] end
    end
    all = all or part
  end
  return all or {}
end

local function fieldDeadline(field) return call('HPEXPIRETIME', key, 'FIELDS', '1', field)[1] end

-- Reports whether the key's hash exists, given the deadlines of some fields.
local function isThere(deadlines)
  for i = 1, #deadlines do
    if deadlines[i] ~= ABSENT_FIELD then return true end
  end
  return hasFields(key)
end

-- Counts the living fields. Redis sweeps a hash for HRANDFIELD if it takes writes, as
-- it does while it runs a script that may write. Valkey, which calls itself Redis 7.2,
-- does not.
local function countFields(name)
  if not mayWrite or (redis.REDIS_VERSION_NUM or 0) < 0x80000 or call('HLEN', name) <= LISTED then return #call('HKEYS', name) end
  return call('HRANDFIELD', name) and call('HLEN', name) or 0
end

-- Comes before a field is added, lest a new hash take over the deadline of one
-- that has ended. No call can tell that it wrote.
local function renewHash()
  if call('PEXPIRETIME', key) > 0 and not hasFields(key) then call('PERSIST', key) end
end

-- Sets fields, given as names and values in turn, to have no deadline.
local function setFields(name, words)
  for first = 1, #words, 2 * BATCH do
    write('HSET', name, unpack(words, first, math.min(first + 2 * BATCH - 1, #words)))
  end
end

-- The fields must be living and distinct, so that only the last can end the hash.
local function expireFields(name, fields, when)
  for first = 1, when == 'keep' and 0 or #fields, BATCH do
    local last = math.min(first + BATCH - 1, #fields)
    if when == '1' then
      write('HDEL', name, unpack(fields, first, last))
    elseif when == 'never' then
      write('HPERSIST', name, 'FIELDS', last - first + 1, unpack(fields, first, last))
    else
      write(ttlOf(when) and 'HPEXPIRE' or 'HPEXPIREAT', name, ttlOf(when) or when,
        'FIELDS', last - first + 1, unpack(fields, first, last))
    end
  end
end

-- Sets a field that has this deadline, or is absent.
local function setField(field, value, when, deadline)
  if when == 'keep' then when = deadline > 0 and string.format('%.0f', deadline) or 'never' end
  write('HSET', key, field, value)
  if when ~= 'never' then expireFields(key, {field}, when) end
end

-- Returns the next of ARGV, to a script that takes them in order.
local taken = 0
local function take()
  taken = taken + 1
  return ARGV[taken]
end

-- Takes a count and then so many words.
local function takeList()
  local list = {}
  for i = 1, tonumber(take()) do list[i] = take() end
  return list
end

-- Takes a chunk, as encodeChunk spells it, and writes it to a key. The fields in
-- gone, which must be living, are deleted with it.
local function writeChunk(name, gone)
  local when, value, partial, words, whens = take(), take(), take() == 'true', takeList(), takeList()
  if isDue(when) then return write('UNLINK', name) end
  if #words == 0 and not partial then return setString(name, value, when, true) end
  if not partial then write('UNLINK', name) end
  setFields(name, words)
  expireKey(name, when)
  for i, fieldWhen in ipairs(whens) do
    if fieldWhen ~= 'never' then expireFields(name, {words[2 * i - 1]}, fieldWhen) end
  end
  expireFields(name, gone, '1')
end

-- Returns the names of a hash's living fields, or nil if there are over limit.
local function fewFields(name, limit)
  if call('HLEN', name) <= limit then return call('HKEYS', name) end
  local fields = livingFields(name, limit + 1)
  return #fields <= limit and fields or nil
end

-- Reports whether these fields take no more than room bytes.
local function fits(name, fields, room)
  for _, field in ipairs(fields) do room = room - #field - call('HSTRLEN', name, field) end
  return room >= 0
end

-- Returns fields as reply.fields reads them.
local function describe(name, fields)
  return {#fields, fields, perField('HMGET', name, fields), perField('HPEXPIRETIME', name, fields)}
end

-- Lua's own < follows the server's locale.
local function bytesBefore(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = a:byte(i), b:byte(i)
    if x ~= y then return x < y end
  end
  return #a < #b
end

-- Returns the names of the first n fields from an edge, 'soonest' or 'latest'.
-- Whenever the candidates have doubled, the worse half goes.
local function edgeFields(name, edge, n)
  local fields, best, worst = call('HKEYS', name), {}, nil
  local deadlines = perField('HPEXPIRETIME', name, fields)
  local function before(i, j)
    if edge == 'latest' then i, j = j, i end
    if deadlines[i] == deadlines[j] then return bytesBefore(fields[i], fields[j]) end
    return deadlines[i] < deadlines[j]
  end
  local function trim()
    table.sort(best, before)
    for i = #best, n + 1, -1 do best[i] = nil end
    worst = best[n]
  end
  for i = 1, #fields do
    if deadlines[i] == FOREVER then deadlines[i] = INEXACT end
    if deadlines[i] ~= ABSENT_FIELD and (not worst or before(i, worst)) then best[#best + 1] = i end
    if #best > 2 * n then trim() end
  end
  trim()
  for place, i in ipairs(best) do best[place] = fields[i] end
  return best
end
