-- Wireshark dissector for Caravan's beacons, tokens and acknowledgements (wire format caravan/1).
--
--   wireshark -X lua_script:caravan.lua capture.pcapng
--   tshark -X lua_script:caravan.lua -r capture.pcapng -Y caravan.token -T fields -e caravan.token.id
--
-- Hosts appear by number, from 0: their place in the scenario's `hosts` or, inside a token, in `ssme.members`.

local QUIC_PORT, BEACON_PORT = 7700, 7701
local LONGEST_FRAME = 1048576
local SIGNATURE_LENGTH = 32

local caravan = Proto("caravan", "Caravan")
local beacons = Proto("caravan_beacon", "Caravan beacon")

local fields = {
  from = ProtoField.uint16("caravan.from", "From host"),
  to = ProtoField.uint16("caravan.to", "To host"),
  seq = ProtoField.uint32("caravan.seq", "Hop number at the sender"),
  packets = ProtoField.uint32("caravan.packets", "Packets that carried it"),
  ack = ProtoField.none("caravan.ack", "Acknowledgement"),
  compact = ProtoField.string("caravan.compact", "Message about compacts"),
  token = ProtoField.none("caravan.token", "Token"),
  expires = ProtoField.double("caravan.token.expires", "Expires (seconds, on the receiver's clock)"),
  serial = ProtoField.uint32("caravan.token.serial", "Serial"),
  hops = ProtoField.uint32("caravan.token.hops", "Hops"),
  id = ProtoField.uint64("caravan.token.id", "Id"),
  ts = ProtoField.uint64("caravan.token.ts", "Timestamp"),
  predefined_path = ProtoField.uint16("caravan.token.predefined_path", "Host"),
  visited_set = ProtoField.uint16("caravan.token.visited_set", "Host"),
  routing_order = ProtoField.uint16("caravan.token.routing_order", "Host"),
  tickets = ProtoField.string("caravan.token.tickets", "Ticket"),
  map = ProtoField.string("caravan.token.map", "Link"),
  beacon_from = ProtoField.uint16("caravan.beacon.from", "From host"),
  beacon_clock = ProtoField.double("caravan.beacon.clock", "Clock (seconds)"),
  beacon_hears = ProtoField.uint16("caravan.beacon.hears", "Host"),
  beacon_connected = ProtoField.uint16("caravan.beacon.connected", "Host"),
}
caravan.fields = fields

local malformed =
  ProtoExpert.new("caravan.malformed", "Malformed message", expert.group.MALFORMED, expert.severity.ERROR)
caravan.experts = { malformed }

-- postcard: integers are varints, and a list is its length and then its items.

local Reader = {}
Reader.__index = Reader

local function reader(bytes)
  return setmetatable({ bytes = bytes, at = 1 }, Reader)
end

function Reader:byte()
  self.at = self.at + 1
  return self.bytes:byte(self.at - 1) or error("cut short")
end

function Reader:number()
  local value, scale = 0, 1
  repeat
    local byte = self:byte()
    value, scale = value + byte % 128 * scale, scale * 128
  until byte < 128
  return value
end

-- For values that a Lua number may be too small for.
function Reader:wide()
  local value, shift = UInt64.new(0), 0
  repeat
    local byte = self:byte()
    value, shift = value:bor(UInt64.new(byte % 128):lshift(shift)), shift + 7
  until byte < 128
  return value
end

function Reader:list(item)
  local items = {}
  for index = 1, self:number() do items[index] = item(self) end
  return items
end

function Reader:ticket()
  local digits = ""
  for _ = 1, 8 do digits = digits .. string.format("%02x", self:byte()) end
  return digits
end

function Reader:link()
  return string.format("%d-%d", self:number(), self:number())
end

function Reader:set()
  local members = {}
  for index, byte in ipairs(self:list(Reader.byte)) do
    for bit = 0, 7 do
      if math.floor(byte / 2 ^ bit) % 2 == 1 then members[#members + 1] = (index - 1) * 8 + bit end
    end
  end
  return members
end

local function add_list(tree, label, field, items)
  local words = {}
  for index, item in ipairs(items) do words[index] = tostring(item) end
  local branch = tree:add(label .. ": " .. table.concat(words, " "))
  for _, item in ipairs(items) do branch:add(field, item) end
end

-- Messages. Each function adds one to the tree, and returns its line for the Info column.

local function add_token(tree, input)
  local seq, expires = input:number(), input:byte() == 1 and input:number()
  local serial, hops, id = input:number(), input:number(), input:wide()
  local token = tree:add(fields.token)
  tree:add(fields.seq, seq)
  token:add(fields.id, id)
  token:add(fields.serial, serial)
  token:add(fields.hops, hops)
  if expires then token:add(fields.expires, expires / 1e6) end
  add_list(token, "Timestamps", fields.ts, input:list(Reader.wide))
  add_list(token, "Predefined path", fields.predefined_path, input:list(Reader.number))
  local visited = input:set()
  add_list(token, "Visited set", fields.visited_set, visited)
  add_list(token, "Routing order", fields.routing_order, input:list(Reader.number))
  add_list(token, "Tickets", fields.tickets, input:list(Reader.ticket))
  add_list(token, "Map", fields.map, input:list(Reader.link))
  return string.format("Token id=%s hop=%d visited=%d", tostring(id), hops, #visited)
end

local function add_ack(tree, input)
  tree:add(fields.ack)
  tree:add(fields.seq, input:number())
  return "Ack"
end

local COMPACT_MESSAGES = { [0] = "Attach", "Up", "Down", "HandOff" }

local function add_compact(tree, input)
  local kind = COMPACT_MESSAGES[input:number()]
  local summary = "Compact " .. kind
  tree:add(fields.compact, kind)
  return summary
end

local FRAMES = { [0] = add_token, add_ack, add_compact }

local function add_frame(tree, input)
  return FRAMES[input:number()](tree, input)
end

local function add_beacon(tree, input)
  local from, hears, connected = input:number(), {}, {}
  tree:add(fields.beacon_from, from)
  tree:add(fields.beacon_clock, input:number() / 1e6)
  input:list(function()
    hears[#hears + 1] = input:number()
    if input:byte() == 1 then connected[#connected + 1] = hears[#hears] end
  end)
  add_list(tree, "Hears", fields.beacon_hears, hears)
  add_list(tree, "Connected to", fields.beacon_connected, connected)
  return string.format("Beacon from %d, hears %d", from, #hears)
end

local function add_message(add, tree, bytes)
  local well_formed, summary = pcall(add, tree, reader(bytes))
  if not well_formed then tree:add_proto_expert_info(malformed) end
  return well_formed and summary or "Malformed"
end

function beacons.dissector(tvb, pinfo, root)
  pinfo.cols.protocol = "Caravan"
  pinfo.cols.info = add_message(add_beacon, root:add(beacons, tvb()), tvb:raw():sub(1, -SIGNATURE_LENGTH - 1))
end

-- Streams. Wireshark hands a dissector in its quic.proto table only the frames that fit in one packet, so this is a
-- post-dissector that reassembles each stream itself. A frame is shown at the packet that completes it, once.

local quic = {
  connection = Field.new("quic.connection.number"),
  stream = Field.new("quic.stream.stream_id"),
  offset = Field.new("quic.stream.offset"),
  data = Field.new("quic.stream_data"),
}

-- `completed` also tells which packets have been seen: pinfo.visited cannot, under tshark -2.
local streams, completed

function caravan.init()
  streams, completed = {}, {}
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
  local stream = streams[piece.stream] or { length = 0, buffer = "", packets = 0, waiting = {} }
  streams[piece.stream] = stream
  if #piece.bytes > #(stream.waiting[piece.offset] or "") then stream.waiting[piece.offset] = piece.bytes end
  while advance(stream) do
    while #stream.buffer >= 4 do
      local length = Struct.unpack(">I4", stream.buffer)
      if length > LONGEST_FRAME or #stream.buffer < 4 + length then break end
      frames[#frames + 1] = { bytes = stream.buffer:sub(5, 4 + length), packets = stream.packets }
      stream.buffer = stream.buffer:sub(5 + length)
      stream.packets = #stream.buffer > 0 and 1 or 0
    end
  end
end

local function host_number(address)
  local high, low = tostring(address):match("^10%.77%.(%d+)%.(%d+)$")
  return high and high * 256 + low - 1
end

local source, destination, icmp = Field.new("ip.src"), Field.new("ip.dst"), Field.new("icmp")

function caravan.dissector(_, pinfo, root)
  if pinfo.dst_port ~= QUIC_PORT or icmp() or not quic.data() then return end
  if not completed[pinfo.number] then
    completed[pinfo.number] = {}
    for _, piece in ipairs(pieces()) do reassemble(piece, completed[pinfo.number]) end
  end
  local summaries = {}
  for index, frame in ipairs(completed[pinfo.number]) do
    local tree = root:add(caravan)
    for field, address in pairs({ from = source(), to = destination() }) do
      local host = host_number(address.value)
      if host then tree:add(fields[field], host) end
    end
    tree:add(fields.packets, frame.packets)
    summaries[index] = add_message(add_frame, tree, frame.bytes)
  end
  if #summaries > 0 then
    pinfo.cols.protocol = "Caravan"
    pinfo.cols.info = table.concat(summaries, ", ")
  end
end

DissectorTable.get("udp.port"):add(BEACON_PORT, beacons)
DissectorTable.get("udp.port"):add(QUIC_PORT, Dissector.get("quic"))
register_postdissector(caravan)
