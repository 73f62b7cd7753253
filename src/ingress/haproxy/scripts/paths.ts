import { UNESCAPED_IN_PATHS } from "../../model/patterns.js";

/** A regular expression for the paths that normalizing may change. */
export const UNUSUAL_PATH = `//|/[.][.]?(/|$)|[^${UNESCAPED_IN_PATHS}]`;

/**
 * The converter `lua.normalize_path`. It decodes a path, resolves `.` and `..`, merges slashes, and escapes
 * the result again. It gives `-` for a path with a bad escape or a null, or that leads above the root.
 */
export const PATHS_SCRIPT = `
core.register_converters("normalize_path", function(path)
  if path:sub(1, 1) ~= "/" or path:gsub("%%%x%x", ""):find("%%") or path:find("%%00") then return "-" end
  local decoded = path:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end)

  local segments, last = {}, ""
  for segment in decoded:gmatch("/([^/]*)") do
    last = segment
    if segment == ".." then
      if not table.remove(segments) then return "-" end
    elseif segment ~= "." and segment ~= "" then
      table.insert(segments, segment)
    end
  end
  if last == "" or last == "." or last == ".." then table.insert(segments, "") end

  local normal = "/" .. table.concat(segments, "/")
  return (normal:gsub("[^${UNESCAPED_IN_PATHS.replace("\\]-", "%]%-")}]", function(byte)
    return string.format("%%%02X", byte:byte())
  end))
end)
`;
