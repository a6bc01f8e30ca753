-- ARGV: an account, seconds that a nudge is good for, "runs" or "jobs", then pairs of a rank and a
-- member. With no pairs it only looks. Returns whether the account needs a nudge.
local account = ARGV[1]
local runs, jobs = "queue:heavy.runs." .. account, "queue:heavy.jobs." .. account
for i = 4, #ARGV, 2 do
  redis.call("ZADD", ARGV[3] == "runs" and runs or jobs, "NX", ARGV[i], ARGV[i + 1])
end
if redis.call("EXISTS", runs, jobs) == 0 then
  redis.call("SREM", "queue:heavy", account)
  return 0
end
redis.call("SADD", "queue:heavy", account)
if redis.call("EXISTS", "queue:heavy.turn." .. account) == 1 then
  local bell = "queue:heavy.bell." .. account
  if redis.call("LLEN", bell) == 0 then redis.call("LPUSH", bell, 1) end
  redis.call("EXPIRE", bell, ARGV[2])
  return 0
end
return redis.call("SET", "queue:heavy.nudged." .. account, 1, "NX", "EX", ARGV[2]) and 1 or 0
