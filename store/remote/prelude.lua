-- What every script starts with. Three facts shape them all:
--   * A script is not rolled back, so whatever can refuse it comes before its
--     first write.
--   * Numbers are doubles, so counters and key deadlines travel as text.
--   * unpack takes only a few thousand values, so fields go one at a time.
local call, key = redis.call, KEYS[1]

-- The values of expiry.Result.
local NO_KEY, NO_FIELD, NO_DEADLINE, NOT_MET, UPDATED, DELETED = 0, 1, 2, 3, 4, 5
-- What stands in for a deadline in a reply.
local ABSENT_KEY, ABSENT_FIELD, FOREVER = -3, -2, -1
-- From here on a double skips milliseconds.
local INEXACT = 2 ^ 53

-- The server's clock stands still during a script.
local clock
local function now()
  if not clock then
    local time = call('TIME')
    clock = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return clock
end

-- Turns an encoded When into 'never', 'keep' or the digits of a deadline.
local function resolve(when)
  if when:sub(1, 1) ~= '+' then return when end
  return string.format('%.0f', now() + when:sub(2))
end

local function isDue(at)
  return at ~= 'never' and at ~= 'keep' and tonumber(at) <= now()
end

-- Judges an expiry.Cond, as in 'XX|GT', for an entry with this deadline.
local function isMet(cond, deadline, at)
  local old = deadline == FOREVER and math.huge or deadline
  local new = at == 'never' and math.huge or at == 'keep' and old or tonumber(at)
  return not (cond:find('NX') and deadline ~= FOREVER or cond:find('XX') and deadline == FOREVER
    or cond:find('GT') and new <= old or cond:find('LT') and new >= old)
end

-- Returns the type of a key. A hash with only expired fields has ended, though
-- the server has yet to notice, and is removed. HRANDFIELD makes Redis sweep
-- the hash; Valkey only samples it, so finding nothing takes a scan to confirm.
local function kind(name)
  local found = call('TYPE', name).ok
  if found ~= 'hash' or call('HRANDFIELD', name) then return found end
  local cursor = '0'
  repeat
    local page = call('HSCAN', name, cursor, 'COUNT', 100)
    if #page[2] > 0 then return found end
    cursor = page[1]
  until cursor == '0'
  call('DEL', name)
  return 'none'
end

-- Reports whether the key exists, and refuses one of another type.
local function open(wanted)
  local found = kind(key)
  if found == 'none' then return false end
  if found ~= wanted then call(wanted == 'hash' and 'HLEN' or 'STRLEN', key) end
  return true
end

local function setString(name, value, at)
  if at == 'never' then
    call('SET', name, value)
  elseif at == 'keep' then
    call('SET', name, value, 'KEEPTTL')
  else
    call('SET', name, value, 'PXAT', at)
  end
end

local function expireKey(at)
  if at == 'never' then
    call('PERSIST', key)
  elseif at ~= 'keep' then
    call('PEXPIREAT', key, at)
  end
end

-- Returns a field's deadline or FOREVER, or nil if the field is missing or has
-- expired. Each hash script asks this before it writes, since Redis would count
-- or revive an unswept field, and since a server that is too old stops here.
local function fieldDeadline(field)
  local deadline = call('HPEXPIRETIME', key, 'FIELDS', 1, field)[1]
  if deadline == FOREVER or deadline > 0 and deadline > now() then
    return math.min(deadline, INEXACT)
  end
end

local function expireField(field, at)
  if at == 'never' then
    call('HPERSIST', key, 'FIELDS', 1, field)
  elseif isDue(at) then
    call('HDEL', key, field)
  elseif at ~= 'keep' then
    call('HPEXPIREAT', key, at, 'FIELDS', 1, field)
  end
end

-- Reports whether the field is new.
local function setField(field, value, at)
  local old = fieldDeadline(field)
  if at == 'keep' then
    at = old and old ~= FOREVER and string.format('%.0f', old) or 'never'
  end
  if not isDue(at) then call('HSET', key, field, value) end
  if at ~= 'never' then expireField(field, at) end
  return not old
end

