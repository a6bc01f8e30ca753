-- ARGV: for each account, its id, weight, concurrency and number of runs, then an arrival number
-- and an id for each run.
-- Newcomers stand a little apart, so they go in order, and the round moves on however many come.
local GAP = 0.0001
local stored = redis.call("MGET", "queue:clock", "queue:next-place")
local next_place = math.max(tonumber(stored[1] or 0), tonumber(stored[2] or 0))
local i = 1
while i <= #ARGV do
  local account, last = ARGV[i], i + 3 + 2 * ARGV[i + 3]
  redis.call("ZADD", "queue:account." .. account, "NX", unpack(ARGV, i + 4, last))
  redis.call("HSET", "queue:shares", account, ARGV[i + 1] .. " " .. ARGV[i + 2])
  -- An account joins the round where it stands now: it is next, but has saved up nothing. One that
  -- has just had its turn keeps its place, or by emptying its queue it could be next for ever.
  local kept = redis.call("ZSCORE", "queue:emptied", account)
  local place = kept or string.format("%.17g", next_place)
  if redis.call("ZADD", "queue:round", "NX", place, account) == 1 and not kept then
    next_place = next_place + GAP
  end
  i = last + 1
end
redis.call("SET", "queue:next-place", string.format("%.17g", next_place))
if redis.call("LLEN", "queue:bell") == 0 then
  redis.call("LPUSH", "queue:bell", 1)
end
