/**
 * The sample `lua.has_password`: whether the request's password fits the hash in `txn.password_hash`.
 * It checks the two kinds that `htpasswd` writes and the system's `crypt` does not know.
 */
export const PASSWORDS_SCRIPT = `
local ALPHABET = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
local BYTE_ORDER = { { 1, 7, 13 }, { 2, 8, 14 }, { 3, 9, 15 }, { 4, 10, 16 }, { 5, 11, 6 }, { 12 } }
local LONGEST_PASSWORD = 256

local function encode(digest)
  local text = ""
  for _, group in ipairs(BYTE_ORDER) do
    local bits = 0
    for _, index in ipairs(group) do bits = bits << 8 | digest:byte(index) end
    for _ = 0, #group do
      text = text .. ALPHABET:sub((bits & 63) + 1, (bits & 63) + 1)
      bits = bits >> 6
    end
  end
  return text
end

-- MD5-crypt, with Apache's prefix.
local function apr1(txn, password, salt)
  local function md5(text) return txn.c:digest(text, "md5") end
  local text = password .. "$apr1$" .. salt .. md5(password .. salt .. password):rep(16):sub(1, #password)
  local length = #password
  while length > 0 do
    text = text .. (length & 1 == 1 and string.char(0) or password:sub(1, 1))
    length = length >> 1
  end
  local digest = md5(text)
  for round = 0, 999 do
    local middle = (round % 3 > 0 and salt or "") .. (round % 7 > 0 and password or "")
    digest = md5(round % 2 == 1 and password .. middle .. digest or digest .. middle .. password)
  end
  return "$apr1$" .. salt .. "$" .. encode(digest)
end

-- A check takes milliseconds, so each hash remembers a digest of the password that fitted it.
local fitted = {}

core.register_fetches("has_password", function(txn)
  local hash, password = txn:get_var("txn.password_hash"), txn.f:http_auth_pass()
  if not hash or not password or #password > LONGEST_PASSWORD then return false end
  local salt = hash:match("^%$apr1%$([^$]*)%$")
  if not salt then return hash == "{SHA}" .. txn.c:base64(txn.c:sha1(password)) end

  local digest = txn.c:sha2(hash .. password, 256)
  if fitted[hash] ~= digest and apr1(txn, password, salt) == hash then fitted[hash] = digest end
  return fitted[hash] == digest
end)
`;
