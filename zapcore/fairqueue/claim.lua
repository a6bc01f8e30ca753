-- ARGV: worker, seconds that it counts as alive, ids wanted, most runs of one account on it, then
-- pairs of an account and the runs that the worker has of it.
-- Returns: whether the queues are filled, whether runs are left in them, the ids, their accounts,
-- and how many of those have no run left.
--
-- An account's place in the round moves on by 1 / weight for each run, and the lowest goes next.
-- Workers report totals, not changes, so neither a crash nor a flush can leak a slot.
local worker, alive_for = ARGV[1], tonumber(ARGV[2])
local wanted, most_here = tonumber(ARGV[3]), tonumber(ARGV[4])
local now = tonumber(redis.call("TIME")[1])

local function set_running(account, count)
  local key = "queue:running." .. account
  if count == 0 then
    redis.call("HDEL", key, worker)
  else
    redis.call("HSET", key, worker, count)
    redis.call("EXPIRE", key, alive_for)
  end
end

local function count_running(account)
  local key = "queue:running." .. account
  local counts, here = redis.call("HGETALL", key), 0
  -- A run that waits for the heavy lane keeps its place, or later small ones could starve it.
  local everywhere = redis.call("ZCARD", "queue:heavy.runs." .. account)
    + (redis.call("HGET", "queue:heavy.turn." .. account, "runs") or 0)
  for i = 1, #counts, 2 do
    if redis.call("ZSCORE", "queue:workers", counts[i]) then
      everywhere = everywhere + counts[i + 1]
      if counts[i] == worker then here = tonumber(counts[i + 1]) end
    else
      redis.call("HDEL", key, counts[i])
    end
  end
  return here, everywhere
end

redis.call("ZREMRANGEBYSCORE", "queue:workers", "-inf", now - 1)
redis.call("ZADD", "queue:workers", now + alive_for, worker)
for i = 5, #ARGV, 2 do
  set_running(ARGV[i], tonumber(ARGV[i + 1]))
end
if redis.call("EXISTS", "queue:filled") == 0 then
  return { 0, 1, {}, {}, 0 }
end

local clock = tonumber(redis.call("GET", "queue:clock") or 0)
local candidates, offset = {}, 0
while #candidates < wanted do
  local page = redis.call("ZRANGE", "queue:round", offset, offset + wanted - 1, "WITHSCORES")
  for i = 1, #page, 2 do
    local account = page[i]
    local weight, concurrency = string.match(redis.call("HGET", "queue:shares", account), "(%d+) (%d+)")
    local here, everywhere = count_running(account)
    local queued = redis.call("ZCARD", "queue:account." .. account)
    local room = math.min(queued, concurrency - everywhere, most_here - here)
    if room > 0 then
      table.insert(candidates, {
        account = account, place = math.max(tonumber(page[i + 1]), clock), stride = 1 / weight,
        queued = queued, room = room, here = here, taken = 0,
      })
    end
  end
  if #page < 2 * wanted then break end
  offset = offset + wanted
end

for _ = 1, wanted do
  local first
  for _, each in ipairs(candidates) do
    if each.taken < each.room and (not first or each.place < first.place) then first = each end
  end
  if not first then break end
  clock = first.place
  first.place = first.place + first.stride
  first.taken = first.taken + 1
end

local ids, accounts, emptied = {}, {}, 0
for _, each in ipairs(candidates) do
  if each.taken > 0 then
    local popped = redis.call("ZPOPMIN", "queue:account." .. each.account, each.taken)
    for i = 1, #popped, 2 do table.insert(ids, popped[i]) end
    table.insert(accounts, tonumber(each.account))
    set_running(each.account, each.here + each.taken)
    local place = string.format("%.17g", each.place)
    if each.taken == each.queued then
      emptied = emptied + 1
      redis.call("ZADD", "queue:emptied", place, each.account)
      redis.call("ZREM", "queue:round", each.account)
      redis.call("HDEL", "queue:shares", each.account)
    else
      redis.call("ZADD", "queue:round", place, each.account)
    end
  end
end
clock = string.format("%.17g", clock)
redis.call("SET", "queue:clock", clock)
local more = redis.call("EXISTS", "queue:round")
if more == 0 then
  redis.call("DEL", "queue:bell", "queue:emptied")
else
  redis.call("ZREMRANGEBYSCORE", "queue:emptied", "-inf", clock)
  -- A push wakes one worker, which may not have had room for it all.
  if redis.call("LLEN", "queue:bell") == 0 then redis.call("LPUSH", "queue:bell", 1) end
end
return { 1, more, ids, accounts, emptied }
