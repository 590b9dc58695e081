-- Finds frames in QUIC's streams. Wireshark hands a dissector in its quic.proto table only those that fit in one
-- packet, so each stream is reassembled here.

local LONGEST_FRAME = 1048576

local quic = {
  connection = Field.new("quic.connection.number"),
  stream = Field.new("quic.stream.stream_id"),
  offset = Field.new("quic.stream.offset"),
  data = Field.new("quic.stream_data"),
}

-- `completed` also tells which packets have been seen: pinfo.visited cannot, under tshark -2.
local open, completed

local function reset()
  open, completed = {}, {}
end

-- The packet's stream data. A STREAM frame at offset 0 has no offset field, so fields are paired by their places.
local function pieces()
  local found = {}
  for _, data in ipairs({ quic.data() }) do
    local function last_before(field)
      local last
      for _, info in ipairs({ field() }) do
        if info.source == data.source and info.offset < data.offset then last = info end
      end
      return last
    end
    local stream, offset = last_before(quic.stream), last_before(quic.offset)
    found[#found + 1] = {
      stream = tostring(quic.connection().value) .. "/" .. tostring(stream.value),
      offset = offset and offset.offset > stream.offset and offset.value:tonumber() or 0,
      bytes = data.range:raw(),
    }
  end
  return found
end

-- Moves one waiting piece that now joins on into the buffer, if there is one.
local function advance(stream)
  for offset, bytes in pairs(stream.waiting) do
    if offset <= stream.length then
      local fresh = bytes:sub(stream.length - offset + 1)
      stream.waiting[offset] = nil
      stream.buffer, stream.length = stream.buffer .. fresh, stream.length + #fresh
      if #fresh > 0 then stream.packets = stream.packets + 1 end
      return true
    end
  end
end

local function reassemble(piece, frames)
  local stream = open[piece.stream] or { length = 0, buffer = "", packets = 0, waiting = {} }
  open[piece.stream] = stream
  if stream.lost then return end
  if #piece.bytes > #(stream.waiting[piece.offset] or "") then stream.waiting[piece.offset] = piece.bytes end
  while advance(stream) do
    while #stream.buffer >= 4 do
      local length = Struct.unpack(">I4", stream.buffer)
      if length > LONGEST_FRAME then
        stream.lost = true
        frames[#frames + 1] = { packets = stream.packets }
        return
      end
      if #stream.buffer < 4 + length then break end
      frames[#frames + 1] = { bytes = stream.buffer:sub(5, 4 + length), packets = stream.packets }
      stream.buffer = stream.buffer:sub(5 + length)
      stream.packets = #stream.buffer > 0 and 1 or 0
    end
  end
end

-- The frames that this packet completes. One without `bytes` is too long, and nothing after it can be found.
local function frames(packet)
  if not quic.data() then return {} end
  if not completed[packet] then
    completed[packet] = {}
    for _, piece in ipairs(pieces()) do reassemble(piece, completed[packet]) end
  end
  return completed[packet]
end

return { reset = reset, frames = frames }
