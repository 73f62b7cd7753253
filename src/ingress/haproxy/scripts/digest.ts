/** How many seconds a nonce may be used for. A client with an older one is given a new one, and asks nobody. */
export const NONCE_LIFETIME = 120;

/**
 * The samples for digest authentication (RFC 7616). A nonce is a time and a random part, signed with
 * `proc.digest_key`.
 *
 * - `lua.digest_user` is the name that the request gives.
 * - `lua.digest_proof` is the request's `response`, if that fits `txn.password_hash`. It is `stale` if only
 *   the nonce is wrong.
 * - `lua.digest_nonce` is a new nonce.
 */
export const DIGEST_SCRIPT = String.raw`
local LONGEST_HEADER = 10000

-- The content of the quoted string that begins at this position, and the position after it.
local function read_quoted(text, start)
  local at = start + 1
  while true do
    at = text:find('["\\]', at)
    if not at then return nil end
    if text:sub(at, at) == '"' then return (text:sub(start + 1, at - 1):gsub("\\(.)", "%1")), at + 1 end
    at = at + 2
  end
end

local function credentials(txn)
  local text, fields = txn.f:req_fhdr("authorization") or "", {}
  local at = #text <= LONGEST_HEADER and text:lower():match("^digest ()")
  while at do
    local name, start = text:match("^[%s,]*([%w_-]+)%s*=%s*()", at)
    if not name then break end
    local value
    if text:sub(start, start) == '"' then
      value, at = read_quoted(text, start)
    else
      value, at = text:match("^([^%s,]*)()", start)
    end
    fields[name:lower()] = value
  end
  return fields
end

local function hash_of(txn, algorithm, parts)
  return txn.c:hex(txn.c:digest(table.concat(parts, ":"), algorithm)):lower()
end

local function signed(txn, stamp)
  return stamp .. hash_of(txn, "sha256", { txn:get_var("proc.digest_key"), stamp }):sub(1, 32)
end

local function is_fresh(txn, nonce)
  if not nonce:match("^%x+$") or nonce ~= signed(txn, nonce:sub(1, 24)) then return false end
  local age = core.now().sec - tonumber(nonce:sub(1, 12), 16)
  return age > -2 and age < ${NONCE_LIFETIME}
end

core.register_fetches("digest_nonce", function(txn)
  return signed(txn, string.format("%012x", core.now().sec) .. txn.f:uuid(4):sub(-12))
end)

core.register_fetches("digest_user", function(txn)
  return credentials(txn).username or ""
end)

core.register_fetches("digest_proof", function(txn)
  local hash, given = txn:get_var("txn.password_hash"), credentials(txn)
  if not (hash and given.nonce and given.nc and given.cnonce and given.response) then return "" end
  if given.qop ~= "auth" or (given.uri ~= txn.f:pathq() and given.uri ~= txn.f:url()) then return "" end

  local request = hash_of(txn, "md5", { txn.f:method(), given.uri })
  local expected = hash_of(txn, "md5", { hash, given.nonce, given.nc, given.cnonce, "auth", request })
  -- Compare signatures, so that the time taken says nothing about the expected value.
  if signed(txn, "proof" .. expected):sub(-32) ~= signed(txn, "proof" .. given.response):sub(-32) then return "" end
  return is_fresh(txn, given.nonce) and expected or "stale"
end)
`;
