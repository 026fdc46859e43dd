-- Sends the requests of one call in turn, for ever, and counts the replies that differ from the checked ones.
-- Its argument is a folder with N.request (the bytes to send) and N.length (of the right reply's body).
-- wrk keeps state for each thread only, so a call of several requests needs a thread for each connection.

local threads, steps, at, session = {}, {}, 1, nil
wrong = 0

local function read(path)
  local file = io.open(path, "rb")
  if file then
    local content = file:read("*a")
    file:close()
    return content
  end
end

-- A reply's length varies by a few digits of timing. An error is short, so a long reply need not be searched.
local function is_right(status, body, length)
  local is_error = #body < 2048 and (body:find('"error"', 1, true) or body:find('"isError":true', 1, true))
  return status < 300 and math.abs(#body - length) <= 8 and not is_error
end

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local stem = args[1] .. "/1"
  while read(stem .. ".length") do
    table.insert(steps, { request = read(stem .. ".request"), length = tonumber(read(stem .. ".length")) })
    stem = args[1] .. "/" .. #steps + 1
  end
end

function request()
  if at > 1 and session then
    return (steps[at].request:gsub("\r\n", "\r\nMcp-Session-Id: " .. session .. "\r\n", 1))
  end
  return steps[at].request
end

function response(status, headers, body)
  body = body or ""
  if not is_right(status, body, steps[at].length) then
    wrong = wrong + 1
    if wrong == 1 then
      io.stderr:write(string.format("%d, %d bytes for %d: %s\n", status, #body, steps[at].length, body:sub(1, 300)))
    end
  end
  if at == 1 then
    session = headers["mcp-session-id"]
  end
  at = at % #steps + 1
end

function done(summary, latency)
  local lost = summary.errors
  local errors = lost.connect + lost.read + lost.write + lost.timeout
  if errors > 0 then
    io.stderr:write(string.format("connect %d, read %d, write %d, timeout %d\n",
      lost.connect, lost.read, lost.write, lost.timeout))
  end
  for _, thread in ipairs(threads) do
    errors = errors + thread:get("wrong")
  end
  io.stderr:write(string.format('{"calls": %d, "errors": %d, "seconds": %f, "p99": %f}\n',
    summary.requests, errors, summary.duration / 1e6, latency:percentile(99) / 1e6))
end
