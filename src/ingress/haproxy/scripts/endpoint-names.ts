/**
 * `lua.check_names` sets `txn.endpoint_named` if the endpoint's certificate has one of some names. Its
 * argument lists them with commas between: `dns` or `uri`, a colon, and the name in hexadecimal.
 */
export const ENDPOINT_NAMES_SCRIPT = String.raw`
local EXTENSIONS, SUBJECT_ALT_NAME = 0xa3, "\x55\x1d\x11"
local NAME_TYPES = { [0x82] = "dns", [0x86] = "uri" }

-- The elements of a DER text, each with its tag and its content.
local function elements(der)
  local found, at = {}, 1
  while at < #der do
    local tag, length = der:byte(at, at + 1)
    at = at + 2
    if length > 0x80 then length, at = string.unpack(">I" .. (length - 0x80), der, at) end
    table.insert(found, { tag = tag, content = der:sub(at, at + length - 1) })
    at = at + length
  end
  return found
end

local function inside(der)
  return elements(elements(der)[1].content)
end

local function alt_names(certificate)
  for _, field in ipairs(elements(inside(certificate)[1].content)) do
    for _, extension in ipairs(field.tag == EXTENSIONS and inside(field.content) or {}) do
      local parts = elements(extension.content)
      if parts[1].content == SUBJECT_ALT_NAME then return inside(parts[#parts].content) end
    end
  end
  return {}
end

local function matches(kind, wanted, name)
  if kind == "uri" then return name == wanted end
  local function wildcard(host) return (host:gsub("^[^.]+", "*")) end
  name = name:lower()
  return name == wanted or name == wildcard(wanted) or wildcard(name) == wanted
end

core.register_action("check_names", { "http-res" }, function(txn, list)
  local certificate = txn.f:ssl_s_der()
  for _, name in ipairs(certificate and alt_names(certificate) or {}) do
    for kind, hex in list:gmatch("(%a+):(%x+)") do
      local wanted = hex:gsub("..", function(pair) return string.char(tonumber(pair, 16)) end)
      if NAME_TYPES[name.tag] == kind and matches(kind, wanted, name.content) then
        txn:set_var("txn.endpoint_named", true)
      end
    end
  end
end, 1)
`;
