/**
 * The filter `lua.body_limit`. It ends a request whose body grows past `txn.body_limit`, and sets
 * `txn.body_too_long`. HAProxy counts the end of a chunked body as one more byte.
 */
export const BODY_LIMIT_SCRIPT = `
local BodyLimit = { id = "body_limit", flags = filter.FLT_CFG_FL_HTX }
BodyLimit.__index = BodyLimit

function BodyLimit:new() return setmetatable({}, BodyLimit) end

function BodyLimit:http_headers(txn, message)
  if message:is_resp() then return end
  self.left = txn:get_var("txn.body_limit")
  if self.left then filter.register_data_filter(self, message.channel) end
end

function BodyLimit:http_payload(txn, message)
  local length = message:input()
  self.left = self.left - length
  if self.left >= -1 then return length end
  txn:set_var("txn.body_too_long", true)
  -- HAProxy takes a negative result of this step for "all of it", so only an error ends the request.
  error("a body is longer than its limit", 0)
end

core.register_filter("body_limit", BodyLimit, function(class) return class end)
`;
