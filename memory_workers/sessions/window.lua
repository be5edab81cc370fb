-- Adds a turn to its session's window and, if there is a payload, publishes it, all in one round trip.
-- A repeated event id changes nothing in the window.
local order, turns, summary, notes, ledger, sessions, bars, stream = unpack(KEYS)
local stem, event_id, turn, said_at, most_turns, most_bytes, idle_seconds, entry_id, note, payload, bar = unpack(ARGV)

if entry_id ~= '' and #redis.call('XRANGE', stream, entry_id, entry_id) == 0 then
  return -- taken over from a stalled intake, and perhaps forgotten since
end

if payload then
  local barred, barred_until = unpack(redis.call('HMGET', bars, bar, 'until'))
  if barred or (barred_until and said_at ~= '' and tonumber(said_at) <= tonumber(barred_until)) then
    redis.call('XADD', stream, '*', 'event', payload)
    return -- it may hold what was forgotten, which only intake can tell
  end
  entry_id = redis.call('XADD', stream, '*', 'event', payload, 'windowed', 1)
  local milliseconds, sequence = string.match(entry_id, '(%d+)-(%d+)')
  local published_at = string.format('%s%03d', milliseconds, math.min(sequence, 999))
  if said_at == '' or tonumber(said_at) > tonumber(published_at) then -- the time that intake will give it
    said_at = published_at
  end
end

if redis.call('HSETNX', turns, event_id, turn) == 1 then
  redis.call('ZADD', order, said_at, event_id)
  redis.call('HSETNX', summary, 'live_since', said_at)
  if note ~= '' then
    redis.call('HSET', notes, 'turn:' .. event_id, note)
  end
  local held = redis.call('HVALS', turns)
  local count, bytes = #held, 0
  for _, each in ipairs(held) do
    bytes = bytes + #each
  end
  while count > tonumber(most_turns) or (bytes > tonumber(most_bytes) and count > 1) do
    local oldest, oldest_at = unpack(redis.call('ZPOPMIN', order))
    count, bytes = count - 1, bytes - redis.call('HSTRLEN', turns, oldest)
    redis.call('HDEL', turns, oldest)
    redis.call('HDEL', notes, 'turn:' .. oldest)
    redis.call('HSETNX', summary, 'since', oldest_at) -- tells intake that a summary is owed, and from when
  end
end

local now = redis.call('TIME')[1]
if redis.call('ZADD', sessions, now + idle_seconds, stem) == 1 then
  redis.call('ZREMRANGEBYSCORE', sessions, '-inf', now - 1)
end
for _, key in ipairs({ order, turns, summary, notes, ledger, sessions }) do
  redis.call('EXPIRE', key, idle_seconds)
end
