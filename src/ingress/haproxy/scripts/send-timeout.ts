/**
 * The filter `lua.send_timeout`. It ends a request whose endpoint takes none of its body for `txn.send_timeout`
 * milliseconds, and sets `txn.send_timed_out`. It stops watching once the response begins.
 */
export const SEND_TIMEOUT_SCRIPT = `
local PAUSE, NEVER = 250, 1 << 30

local SendTimeout = { id = "send_timeout", flags = filter.FLT_CFG_FL_HTX }
SendTimeout.__index = SendTimeout

local function milliseconds_now()
  local now = core.now()
  return now.sec * 1000 + now.usec // 1000
end

function SendTimeout:new() return setmetatable({ received = 0 }, SendTimeout) end

function SendTimeout:http_headers(txn, message)
  self.limit = not message:is_resp() and txn:get_var("txn.send_timeout")
  if self.limit then filter.register_data_filter(self, message.channel) end
end

-- HAProxy also calls this without new data, when the timer expires.
function SendTimeout:http_payload(txn, message)
  local length, unsent, now = message:input(), message:output(), milliseconds_now()
  local sent = self.received - unsent
  if sent ~= self.sent or unsent == 0 or not self.is_watching then self.sent, self.since = sent, now end
  self.received = self.received + length
  self.is_watching = self.limit and length + unsent > 0 and not message:eom()

  if self.is_watching and now - self.since >= self.limit then
    txn:set_var("txn.send_timed_out", true)
    -- HAProxy takes a negative result of this step for "all of it", so only an error ends the request.
    error("an endpoint took none of a body for too long", 0)
  end
  -- Always set the timer. One that has expired would wake the stream again and again.
  filter.wake_time(self.is_watching and PAUSE or NEVER)
  return length
end

core.register_filter("send_timeout", SendTimeout, function(class) return class end)
`;
