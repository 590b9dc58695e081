-- The parts that a message's layout is written in. A part is a function(tree, input) that reads one value, adds its
-- fields to the tree, and returns a few words about it.

local MOST_SUMMARIZED = 4

local parts = { fields = {} }

function parts.field(kind, name, label)
  local field = ProtoField[kind]("caravan." .. name, label)
  table.insert(parts.fields, field)
  return field
end

-- Text from the wire must not break a line of the Info column.
local function printable(text)
  return (text:gsub("%c", "?"))
end

local function leaf(kind, read, describe)
  return function(name, label)
    local field = parts.field(kind, name, label)
    return function(tree, input)
      local value = input[read](input)
      tree:add(field, value)
      return describe(value)
    end
  end
end

parts.integer = leaf("uint64", "wide", tostring)
parts.name = leaf("string", "text", printable)
parts.text = leaf("string", "text", function(text) return '"' .. printable(text) .. '"' end)

-- It says its label if it is set, and `otherwise` if it is not.
function parts.flag(name, label, otherwise)
  return leaf("bool", "flag", function(set) return set and " " .. label:lower() or otherwise or "" end)(name, label)
end

-- A decimal or a fraction. Filters order texts by their letters, so a hidden float stands beside it.
function parts.exact(name, label)
  local field, approx = parts.field("string", name, label), parts.field("double", name .. ".approx", label)
  return function(tree, input)
    local text = input:text()
    local above, below = text:match("^(.*)/(.*)$")
    above, below = tonumber(above or text), tonumber(below or "1")
    input:require(above and below and below ~= 0, "a number is neither a decimal nor a fraction")
    tree:add(field, text)
    tree:add(approx, above / below):set_hidden()
    return text
  end
end

function parts.duration(name, label)
  local field = parts.field("double", name, label)
  return function(tree, input)
    local seconds = input:wide():tonumber() + input:number() / 1e9
    tree:add(field, seconds)
    return seconds .. "s"
  end
end

function parts.optional(part)
  return function(tree, input)
    return input:flag() and " " .. part(tree, input) or ""
  end
end

-- Its members in order. In `words`, $1 stands for what the first of them says.
function parts.record(words, ...)
  local members = { ... }
  return function(tree, input)
    local said = {}
    for index, member in ipairs(members) do said[tostring(index)] = member(tree, input) end
    return (words:gsub("%$(%d)", said))
  end
end

-- A record on a branch of its own, which its words label.
function parts.branch(...)
  local record = parts.record(...)
  return function(tree, input)
    local branch = tree:add("")
    local words = record(branch, input)
    branch:set_text(words)
    return words
  end
end

-- Each variant is its name, and then the arguments of a record.
function parts.enum(name, label, variants)
  local field = parts.field("string", name, label)
  for _, variant in ipairs(variants) do variant.record = parts.record(table.unpack(variant, 2)) end
  return function(tree, input)
    local variant = input:variant(variants)
    tree:add(field, variant[1])
    return variant.record(tree, input)
  end
end

-- A map is a list of its entries.
function parts.list(part, separator)
  return function(tree, input)
    local said = input:list(function() return part(tree, input) end)
    local more = #said > MOST_SUMMARIZED and string.format(" and %d more", #said - MOST_SUMMARIZED) or ""
    return table.concat(said, separator or ", ", 1, math.min(#said, MOST_SUMMARIZED)) .. more
  end
end

return parts
