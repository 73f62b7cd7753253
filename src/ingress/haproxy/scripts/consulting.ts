/** The header by which a request to the inner listener names its backend. */
export const CONSULTED_HEADER = "x-certloom-consulted";

/** The variable with the status of an answer that the proxy made for an endpoint that failed. */
export const FAILURE = "txn.failure";

/** How many of a service's cookies are kept, in `txn.auth_cookie_1` and so on. */
export const MOST_COOKIES = 4;

/**
 * Actions that ask a service. `lua.authenticate` sets `txn.auth_response_successful` to whether the answer
 * was 2xx, and leaves it unset if there was none. `lua.replace_error` and `lua.refusal_page` answer with the
 * page of the service that the variables `txn.error_*` describe.
 * Lists have commas between their items; `TO=FROM` renames a header, and `-` is the empty list.
 */
export const CONSULTING_SCRIPT = String.raw`
local SHORTEST_LIMIT = 8000
local MOST_REMEMBERED = 10000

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

-- The values of the named headers are in the variables txn.USE_header_1 and so on.
local function extra_headers(txn, use, list)
  local headers, number = {}, 0
  for name in (list == "-" and "" or list):gmatch("[^,]+") do
    number = number + 1
    local value = txn:get_var("txn." .. use .. "_header_" .. number) or ""
    if value ~= "" then table.insert(headers, { name, value }) end
  end
  return headers
end

local function request_text(consulted, method, path, headers)
  local lines = {
    method .. " " .. path:gsub("[%c ]", "") .. " HTTP/1.1",
    "${CONSULTED_HEADER}: " .. consulted,
    "connection: close",
  }
  if method ~= "GET" and method ~= "HEAD" then table.insert(lines, "content-length: 0") end
  for _, header in ipairs(headers) do
    table.insert(lines, header[1] .. ": " .. header[2]:gsub("[\r\n]", " "))
  end
  return table.concat(lines, "\r\n") .. "\r\n\r\n"
end

local function question_headers(txn, host, shown, extra)
  local headers = extra_headers(txn, "auth", extra)
  local taken = set_of(extra:gsub(",", " "))
  if not taken.host then
    table.insert(headers, { "host", host == "-" and (txn.f:req_fhdr("host") or "") or host })
  end
  for name, values in pairs(txn.http:req_get_headers()) do
    if not taken[name] and next(names_for(name, shown)) then
      for index = 0, #values do table.insert(headers, { name, values[index] }) end
    end
  end
  return headers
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
local function read_body(txn, socket, answer)
  local longest = txn:get_var("proc.longest_page") or SHORTEST_LIMIT
  local body = ""
  repeat
    local chunked = answer.last["transfer-encoding"] ~= nil
    local size = tonumber(answer.last["content-length"] or "0")
    if chunked then size = tonumber((socket:receive("*l") or ""):match("^%x+") or "0", 16) end
    if #body + size > longest then return "" end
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

-- The body is read only if wants_body says so of the status.
local function ask(txn, address, text, wants_body)
  local socket = core.tcp()
  socket:settimeout(60)
  if not socket:connect(address) then return nil end
  socket:send(text)
  local answer = read_head(socket)
  local body = answer and wants_body(answer.status) and read_body(txn, socket, answer) or ""
  socket:close()
  return answer, body
end

-- Snippets that were written for haproxy-ingress read these variables.
local function note_answer(txn, answer)
  txn:set_var("txn.auth_response_code", answer.status)
  if answer.last.location then txn:set_var("txn.auth_response_location", answer.last.location) end
  for name, value in pairs(answer.last) do
    txn:set_var("req.auth_response_header." .. name:gsub("%W", "_"), value)
  end
end

local function note_cookies(txn, answer)
  local count = 0
  for _, header in ipairs(answer.headers) do
    if header[1] == "set-cookie" and count < ${MOST_COOKIES} then
      count = count + 1
      txn:set_var("txn.auth_cookie_" .. count, header[2])
    end
  end
end

-- Each thread remembers for itself. The times are a list of STATUS=SECONDS.
local remembered, remembered_count = {}, 0

local function remember(key, answer, times)
  local seconds = tonumber(times:match(answer.status .. "=(%d+)") or "0")
  local control = answer.last["cache-control"] or ""
  if seconds == 0 or answer.last["set-cookie"] or control:find("no%-") or control:find("private") then return end
  if remembered_count >= MOST_REMEMBERED then remembered, remembered_count = {}, 0 end
  remembered_count = remembered_count + 1
  remembered[key] = { answer = answer, expiry = core.now().sec + seconds }
end

local function ask_or_recall(txn, consulted, address, text, wants_body)
  local asked = txn:get_var("txn.auth_cache_key")
  if not asked then return ask(txn, address, text, wants_body) end
  local key = consulted .. txn.c:sha2(asked)
  local known = remembered[key]
  if known and known.expiry > core.now().sec then return known.answer, "" end
  local answer, body = ask(txn, address, text, wants_body)
  if answer then remember(key, answer, txn:get_var("txn.auth_cache_times")) end
  return answer, body
end

-- Answers with the error service's page, if it makes one for this status. A 401 keeps its challenges.
local function answer_with_page(txn, status, challenges)
  if not (txn:get_var("txn.error_statuses") or ""):find(status) then return end
  local headers = extra_headers(txn, "error", txn:get_var("txn.error_headers"))
  table.insert(headers, { "host", txn:get_var("txn.host") or "" })
  table.insert(headers, { "x-code", tostring(status) })
  local text = request_text(txn:get_var("txn.error_service"), "GET", "/", headers)
  local answer, body = ask(txn, txn:get_var("txn.error_address"), text, function() return true end)
  if not answer then return end
  local reply = reply_of(txn, answer, body, "*")
  for _, challenge in ipairs(status == 401 and challenges or {}) do
    reply:add_header("www-authenticate", challenge)
  end
  txn:done(reply)
end

local function challenges_of(answer)
  local challenges = {}
  for _, header in ipairs(answer.headers) do
    if header[1] == "www-authenticate" then table.insert(challenges, header[2]) end
  end
  return challenges
end

core.register_action("authenticate", { "http-req" }, function(txn, address, consulted, method, host, shown, extra, passed, failed, sign_in)
  if method == "*" then method = txn.f:method() end
  local function signs_in(status) return next(names_for(tostring(status), sign_in)) ~= nil end
  local text = request_text(consulted, method, txn:get_var("txn.auth_path"), question_headers(txn, host, shown, extra))
  local refusals = txn:get_var("txn.auth_refusals")
  local answer, body = ask_or_recall(txn, consulted, address, text, function(status)
    return status >= 300 and not refusals and method ~= "HEAD" and not signs_in(status)
  end)
  if not answer then return end

  note_answer(txn, answer)
  note_cookies(txn, answer)
  if answer.status < 300 then
    pass_on(txn, answer, passed)
    txn:set_var("txn.auth_response_successful", true)
  elseif signs_in(answer.status) then
    txn:set_var("txn.auth_response_successful", false)
  elseif refusals and not refusals:find(answer.status) then
    answer_with_page(txn, 500)
    txn:done(txn:reply({ status = 500 }))
  else
    answer_with_page(txn, answer.status, challenges_of(answer))
    txn:done(reply_of(txn, answer, body, failed))
  end
end, 9)

core.register_action("refusal_page", { "http-req" }, function(txn)
  answer_with_page(txn, txn:get_var("txn.refused"))
end)

core.register_action("replace_error", { "http-res" }, function(txn)
  local given = txn.http:res_get_headers()["www-authenticate"] or {}
  answer_with_page(txn, txn:get_var("${FAILURE}") or txn.f:status(), { given[0], table.unpack(given) })
end)
`;
