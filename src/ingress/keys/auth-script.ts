/** The header by which a request to the inner listener names its backend. */
export const CONSULTED_HEADER = "x-certloom-consulted";

/**
 * The action `lua.authenticate`, which asks a service about the request in hand. It sets
 * `txn.authenticated` to whether the answer was 2xx, and leaves it unset if there was none.
 * Lists of headers have commas between them; `TO=FROM` renames one, and `-` is the empty list.
 */
export const AUTH_SCRIPT = String.raw`
local LONGEST_BODY = 8000

local function set_of(names)
  local set = {}
  for name in names:gmatch("%S+") do set[name] = true end
  return set
end

-- These describe one message or one connection.
local never_copied = set_of([[
  connection content-length expect host keep-alive proxy-connection te trailer transfer-encoding upgrade
  ${CONSULTED_HEADER}
]])
local set_by_proxy = set_of("x-forwarded-for x-forwarded-proto x-real-ip")

local function matches(name, glob)
  return name:match("^" .. glob:gsub("[.-]", "%%%0"):gsub("%*", ".*") .. "$") ~= nil
end

-- The names under which a list has a header copied.
local function names_for(name, list)
  local names = {}
  if never_copied[name] then return names end
  for entry in list:gmatch("[^,]+") do
    local to, from = entry:match("^(.+)=(.+)$")
    if matches(name, from or entry) then names[to or name] = true end
  end
  return names
end

local function request_text(txn, consulted, method, path, host, list)
  local lines = {
    method .. " " .. path .. " HTTP/1.1",
    "host: " .. (host == "-" and (txn.f:req_fhdr("host") or "") or host),
    "${CONSULTED_HEADER}: " .. consulted,
    "connection: close",
  }
  if method ~= "GET" and method ~= "HEAD" then table.insert(lines, "content-length: 0") end
  for name, values in pairs(txn.http:req_get_headers()) do
    if next(names_for(name, list)) then
      for index = 0, #values do table.insert(lines, name .. ": " .. values[index]) end
    end
  end
  return table.concat(lines, "\r\n") .. "\r\n\r\n"
end

local function read_head(socket)
  local status = tonumber((socket:receive("*l") or ""):match("^HTTP/1%.%d (%d%d%d)"))
  local answer = { status = status, headers = {}, last = {} }
  while status do
    local line = socket:receive("*l")
    if not line then return nil end
    if line == "" then return status < 200 and read_head(socket) or answer end
    local name, value = line:match("^([^:]+):%s*(.*)$")
    table.insert(answer.headers, { name:lower(), value })
    answer.last[name:lower()] = value
  end
end

-- A body that would not fit HAProxy's buffer is left out.
local function read_body(socket, answer)
  local body = ""
  repeat
    local chunked = answer.last["transfer-encoding"] ~= nil
    local size = tonumber(answer.last["content-length"] or "0")
    if chunked then size = tonumber((socket:receive("*l") or ""):match("^%x+") or "0", 16) end
    if #body + size > LONGEST_BODY then return "" end
    if size > 0 then body = body .. (socket:receive(size) or "") end
  until size == 0 or not chunked or not socket:receive("*l")
  return body
end

local function pass_on(txn, answer, list)
  -- A client must not bring a header of its own where the service's word is expected.
  if list ~= "*" then
    local expected = list:gsub("=[^,]+", "")
    for name in pairs(txn.http:req_get_headers()) do
      if not set_by_proxy[name] and next(names_for(name, expected)) then txn.http:req_del_header(name) end
    end
  end
  local replaced = {}
  for _, header in ipairs(answer.headers) do
    for name in pairs(header[1]:match("^content%-") and {} or names_for(header[1], list)) do
      if not replaced[name] then txn.http:req_del_header(name) end
      replaced[name] = true
      txn.http:req_add_header(name, header[2])
    end
  end
end

local function reply_of(txn, answer, body, list)
  local reply = txn:reply({ status = answer.status, body = body })
  for _, header in ipairs(answer.headers) do
    if next(names_for(header[1], list)) then reply:add_header(header[1], header[2]) end
  end
  return reply
end

core.register_action("authenticate", { "http-req" }, function(txn, address, consulted, method, path, host, asked, passed, failed)
  if method == "*" then method = txn.f:method() end
  local socket = core.tcp()
  socket:settimeout(60)
  if not socket:connect(address) then return end
  socket:send(request_text(txn, consulted, method, path, host, asked))
  local answer = read_head(socket)
  local refused = answer and answer.status >= 300
  local body = refused and method ~= "HEAD" and failed ~= "signin" and read_body(socket, answer) or ""
  socket:close()

  if not answer then return end
  if not refused then
    pass_on(txn, answer, passed)
    txn:set_var("txn.authenticated", true)
  elseif failed == "signin" and answer.status < 500 then
    txn:set_var("txn.authenticated", false)
  else
    txn:done(reply_of(txn, answer, body, failed))
  end
end, 8)
`;
