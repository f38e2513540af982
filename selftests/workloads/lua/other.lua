-- SPDX-License-Identifier: GPL-2.0
-- Work unlike bench.lua's, on which to judge what was trained there: serialises records,
-- parses them back, and finds shortest paths among them. Prints a checksum.
local function encode(value)
  if type(value) ~= "table" then return ("%q"):format(value) end
  local keys, parts = {}, {}
  for key in pairs(value) do keys[#keys + 1] = key end
  table.sort(keys)
  for i, key in ipairs(keys) do parts[i] = key .. ":" .. encode(value[key]) end
  return "{" .. table.concat(parts, ",") .. "}"
end

local function decode(text, at)
  local number, after = text:match("^(%d+)()", at)
  if number then return tonumber(number), after end
  if text:sub(at, at) == '"' then return text:match('^"(.-)"()', at) end
  local record = {}
  repeat
    local key, start = text:match("^(%w+):()", at + 1)
    record[tonumber(key) or key], at = decode(text, start)
  until text:sub(at, at) == "}"
  return record, at + 1
end

local function distances(towns)
  local best, queue = { 0 }, { 1 }
  while #queue > 0 do
    local from = table.remove(queue, 1)
    for _, road in ipairs(towns[from].roads) do
      local length = best[from] + road.length
      if length < (best[road.to] or math.huge) then
        best[road.to] = length
        table.insert(queue, road.to)
      end
    end
  end
  return best
end

local checksum = 0
for round = 1, 10 do
  local towns = {}
  for i = 1, 90 do
    local roads = {}
    for j = 1, 1 + i % 4 do roads[j] = { to = (i * j + round) % 90 + 1, length = i * j % 17 } end
    towns[i] = { name = ("Town"):rep(1 + i % 3):lower() .. i, roads = roads }
  end
  local text = encode(towns)
  for town, length in pairs(distances((decode(text, 1)))) do checksum = checksum + town * length end
  checksum = checksum + #text
end
print(checksum)
