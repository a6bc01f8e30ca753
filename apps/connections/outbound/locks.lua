-- Sets a step's lock to last this many milliseconds, unless another step has it. 0 frees it.
local key, step, milliseconds = ARGV[1], ARGV[2], ARGV[3]
if (redis.call('GET', key) or step) ~= step then
  return 0
end
if milliseconds == '0' then
  redis.call('DEL', key)
else
  redis.call('SET', key, step, 'PX', milliseconds)
end
return 1
