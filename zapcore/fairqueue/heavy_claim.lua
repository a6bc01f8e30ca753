-- ARGV: an account, a process, seconds that its turn lasts unrenewed, runs that it has, runs wanted,
-- jobs wanted, and Celery's queue.
-- Returns: whether the turn is this process's, whether others wait for one, the ids, the jobs.
local account, process = ARGV[1], ARGV[2]
local turn = "queue:heavy.turn." .. account
local holder = redis.call("HGET", turn, "process")
if holder and holder ~= process then
  return { 0, 1, {}, {} }
end

local function pop(key, count)
  local popped, members = redis.call("ZPOPMIN", key .. account, count), {}
  for i = 1, #popped, 2 do table.insert(members, popped[i]) end
  return members
end

local ids, jobs = pop("queue:heavy.runs.", ARGV[5]), pop("queue:heavy.jobs.", ARGV[6])
redis.call("HSET", turn, "process", process, "runs", ARGV[4] + #ids)
redis.call("EXPIRE", turn, ARGV[3])
redis.call("DEL", "queue:heavy.nudged." .. account)
return { 1, redis.call("EXISTS", ARGV[7]), ids, jobs }
