-- Sends the requests of a tab-separated plan in turn. With a prefix, each has a new Idempotency-Key.
local plan, sent, key_prefix = {}, 0, ""

function init(args)
  key_prefix = args[2] or ""
  for line in io.lines(args[1]) do
    local method, path, token, body = line:match("^(.-)\t(.-)\t(.-)\t(.*)$")
    local headers = { ["Authorization"] = "Bearer " .. token }
    plan[#plan + 1] = wrk.format(method, path, headers, body ~= "" and body or nil)
  end
end

function request()
  sent = sent + 1
  local text = plan[sent % #plan + 1]
  if key_prefix == "" then return text end
  return (text:gsub("\r\n", "\r\nIdempotency-Key: " .. key_prefix .. "-" .. sent .. "\r\n", 1))
end

function done(summary, latency)
  print(summary.requests, summary.errors.status, summary.duration, latency.mean, latency:percentile(99))
end
