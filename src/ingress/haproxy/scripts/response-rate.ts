/**
 * The filter `lua.response_rate`. After `txn.free_bytes`, it lets `txn.bytes_per_second` of a response's body
 * pass. HAProxy's own `bwlim` needs version 2.7, and cannot leave the start of a body alone.
 */
export const RESPONSE_RATE_SCRIPT = `
local PAUSE, NEVER = 50, 1 << 30

local ResponseRate = { id = "response_rate", flags = filter.FLT_CFG_FL_HTX }
ResponseRate.__index = ResponseRate

local function seconds_now()
  local now = core.now()
  return now.sec + now.usec / 1e6
end

function ResponseRate:new() return setmetatable({}, ResponseRate) end

function ResponseRate:http_headers(txn, message)
  -- Data after an upgrade, such as to a WebSocket, is not a body.
  if not message:is_resp() or txn.f:status() < 200 then return end
  self.rate, self.sent = txn:get_var("txn.bytes_per_second"), -txn:get_var("txn.free_bytes")
  self.start = seconds_now()
  filter.register_data_filter(self, message.channel)
end

function ResponseRate:http_payload(txn, message)
  local waiting = message:input()
  local allowed = math.floor(self.rate * (seconds_now() - self.start + 1)) - self.sent
  local length = math.max(0, math.min(waiting, allowed))
  self.sent = self.sent + length
  -- Always set the timer. One that has expired would wake the stream again and again.
  filter.wake_time(length < waiting and PAUSE or NEVER)
  return length
end

core.register_filter("response_rate", ResponseRate, function(class) return class end)
`;
