-- Reads postcard: integers are varints, and a list, a map or a text is its length and then its items.
-- What is malformed raises an error that says why.

local Reader = {}
Reader.__index = Reader

function Reader:require(holds, cause)
  if not holds then error(string.format("%s, at byte %d", cause, self.read), 0) end
end

function Reader:take(count)
  self:require(self.read + count <= #self.bytes, "cut short")
  self.read = self.read + count
  return self.bytes:sub(self.read - count + 1, self.read)
end

function Reader:byte()
  return self:take(1):byte()
end

-- Exact up to 2^53, which is enough for lengths, hosts and times.
function Reader:number()
  local value, scale = 0, 1
  repeat
    self:require(scale < 2 ^ 53, "a number is too large")
    local byte = self:byte()
    value, scale = value + byte % 128 * scale, scale * 128
  until byte < 128
  return value
end

function Reader:wide()
  local value, shift = UInt64.new(0), 0
  repeat
    local byte = self:byte()
    self:require(shift < 63 or byte < 2, "a number is too large")
    value, shift = value:bor(UInt64.new(byte % 128):lshift(shift)), shift + 7
  until byte < 128
  return value
end

-- Also tells whether an option is there.
function Reader:flag()
  local byte = self:byte()
  self:require(byte < 2, "a flag is neither 0 nor 1")
  return byte == 1
end

function Reader:text()
  return self:take(self:number())
end

function Reader:list(item)
  local items = {}
  for index = 1, self:number() do items[index] = item(self) end
  return items
end

function Reader:variant(variants)
  local variant = variants[self:number() + 1]
  self:require(variant, "unknown variant")
  return variant
end

function Reader:finish()
  self:require(self.read == #self.bytes, "bytes are left over")
end

return function(bytes)
  return setmetatable({ bytes = bytes, read = 0 }, Reader)
end
