-- Adds a turn to its session's window and, if there is a payload, publishes it, all in one round trip.
-- A repeated event id changes nothing. Returns how many turns fell out.
local order, turns, summary, notes, sessions, stream = unpack(KEYS)
local stem, event_id, turn, said_at, most_turns, idle_seconds, payload = unpack(ARGV)

if payload then
  redis.call('XADD', stream, '*', 'event', payload, 'windowed', 1)
end

local clock = redis.call('TIME')
if said_at == '' then
  said_at = string.format('%d%06d', clock[1], clock[2])
end

local fallen = {}
if redis.call('HSETNX', turns, event_id, turn) == 1 then
  redis.call('ZADD', order, said_at, event_id)
  fallen = redis.call('ZRANGE', order, 0, -most_turns - 1)
  if #fallen > 0 then
    redis.call('ZREM', order, unpack(fallen))
    redis.call('HDEL', turns, unpack(fallen))
  end
end

if redis.call('ZADD', sessions, clock[1] + idle_seconds, stem) == 1 then
  redis.call('ZREMRANGEBYSCORE', sessions, '-inf', clock[1] - 1)
end
for _, key in ipairs({ order, turns, summary, notes, sessions }) do
  redis.call('EXPIRE', key, idle_seconds)
end
return #fallen
