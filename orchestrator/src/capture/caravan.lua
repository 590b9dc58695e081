-- Wireshark dissector for Caravan's beacons, tokens and compacts (wire format caravan/1).
--
--   wireshark -X lua_script:caravan.lua capture.pcapng
--   tshark -X lua_script:caravan.lua -r capture.pcapng -Y caravan.token -T fields -e caravan.token.id

-- It may be both installed and named by -X, and Wireshark refuses a protocol that it has already.
if package.loaded["caravan.dissector"] then return end
package.loaded["caravan.dissector"] = true

local postcard = (function()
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
end)()

local parts = (function()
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
end)()

local compacts = (function()
-- The layouts of node/promotion/src/message.rs and board.rs, in their order and under their names.

local branch, enum, list, optional, record = parts.branch, parts.enum, parts.list, parts.optional, parts.record

local host = parts.name("compact.host", "Mobile host")
local item = parts.name("compact.item", "Item")
local tx = parts.name("compact.tx", "Transaction")
local peer = parts.name("compact.peer", "Other party")
local variable = parts.name("compact.variable", "Variable")
local base = parts.name("compact.base", "Version found")
local value = parts.text("compact.value", "Value")
local units = parts.exact("compact.units", "Units")
local total = parts.exact("compact.total", "Total ever given")
local grant = parts.integer("compact.grant", "Grant")
local box_version = parts.integer("compact.box_version", "Version of the bounds")
local asked = parts.flag("compact.asked", "Asked")
local polite = parts.flag("compact.polite", "Polite")
local reads = parts.flag("compact.reads", "Still reads")

local stamp = record("", parts.integer("compact.life", "Life of the asker"),
  parts.duration("compact.at", "Asked at (seconds, on its clock)"))

local bounds = list(branch("$2 <= $1 <= $3",
  variable, parts.exact("compact.low", "Lower bound"), parts.exact("compact.high", "Upper bound")))

local step = enum("compact.step", "Step", {
  { "read", "read", base },
  { "write", "write $2", base, value },
  { "add", "add $1", parts.exact("compact.add", "Added") },
  { "append", "append $1", list(parts.text("compact.record", "Record")) },
})

local need = enum("compact.need", "Need", {
  { "read", "read" },
  { "write", "write" },
  { "units", "$1 units", units },
  { "room", "room for $1", list(branch("$1 = $2", variable, parts.exact("compact.room", "Wanted value"))) },
})

local plea = enum("compact.plea", "Plea", {
  { "ask", "ask $1$2", need, polite, optional(parts.name("compact.has", "Version held")), stamp },
  { "yield", "yield grant $1$2", grant, reads },
  { "gave", "gave $1 $2 in all", peer, total },
  { "got", "got $2 in all from $1", peer, total },
  { "keeps", "keeps $2", box_version, bounds },
  { "return", "return" },
})

local update = enum("compact.update", "Update", {
  { "attached", "attached to $1", parts.name("compact.station", "Station") },
  { "commit", "commit $1$2 ($3)", tx, parts.flag("compact.tentative", "Tentative"), list(branch("$1 $2", item, step)) },
  { "plea", "$1: $2", item, plea },
})

local offer = enum("compact.offer", "Offer", {
  { "grant", "grant $1$2$4",
    grant, parts.flag("compact.write", "Write"), parts.name("compact.version", "Version"), optional(value), stamp },
  { "units", "$2 units in all from $1", peer, total, asked },
  { "bounds", "bounds $2$3", box_version, bounds, parts.flag("compact.report", "Report"), asked },
  { "denied", "denied $1", parts.text("compact.reason", "Reason") },
  { "recall", "recall grant $1$2", grant, reads },
  { "shrink", "shrink by $1$2", units, polite },
})

local notice = enum("compact.notice", "Notice", {
  { "settled", "$1$2", tx, parts.flag("compact.confirmed", "Confirmed", " to redo") },
  { "offer", "$1: $2", item, offer },
})

local ack = parts.integer("compact.ack", "Acknowledges up to")
local first = parts.field("uint64", "compact.first", "First number")
local number = parts.field("uint64", "compact.number", "Number in the queue")

-- Only the first entry's number is on the wire.
local function parcel(entry)
  return function(tree, input)
    local acknowledged, next_number = ack(tree, input), input:wide()
    tree:add(first, next_number)
    local function numbered(entry_tree)
      entry_tree:add(number, next_number):set_generated()
      local words = tostring(next_number)
      next_number = next_number + 1
      return words
    end
    local entries = list(branch("#$1 $2", numbered, entry), "; ")(tree, input)
    return "ack=" .. acknowledged .. (entries == "" and "" or " " .. entries)
  end
end

local message = enum("compact", "Message about compacts", {
  { "Attach", "Attach heard=$1", parts.integer("compact.heard", "Notices heard") },
  { "Up", "Up $1 $2", host, parcel(update) },
  { "Down", "Down $1 $2", host, parcel(notice) },
  { "HandOff", "HandOff $1", host },
})

local want = branch("$1 wants $3 in all", parts.name("board.wanter", "Host in want"),
  parts.integer("board.number", "Number of its want"), parts.exact("board.wanted", "Total wanted"))

local transfers = branch("$1 has had $2", parts.name("board.receiver", "Receiver"),
  list(branch("$2 from $1", parts.name("board.giver", "Giver"), parts.exact("board.given", "Total ever given"))))

local board = list(branch("Board of $1", parts.name("board.item", "Item"), list(want), list(transfers)))

return { message = message, board = board }
end)()

local wire = (function()
-- The beacons and frames of node/core/src/wire.rs, as parts. Hosts appear by number, from 0: their place in the
-- scenario's `hosts` or, inside a token, in `ssme.members`.

local fields = {
  seq = parts.field("uint32", "seq", "Hop number at the sender"),
  ack = parts.field("none", "ack", "Acknowledgement"),
  token = parts.field("none", "token", "Token"),
  expires = parts.field("double", "token.expires", "Expires (seconds, on the receiver's clock)"),
  serial = parts.field("uint32", "token.serial", "Serial"),
  hops = parts.field("uint32", "token.hops", "Hops"),
  id = parts.field("uint64", "token.id", "Id"),
  ts = parts.field("uint64", "token.ts", "Timestamp"),
  predefined_path = parts.field("uint16", "token.predefined_path", "Host"),
  visited_set = parts.field("uint16", "token.visited_set", "Host"),
  routing_order = parts.field("uint16", "token.routing_order", "Host"),
  tickets = parts.field("string", "token.tickets", "Ticket"),
  map = parts.field("string", "token.map", "Link"),
  beacon_from = parts.field("uint16", "beacon.from", "From host"),
  beacon_clock = parts.field("double", "beacon.clock", "Clock (seconds)"),
  beacon_hears = parts.field("uint16", "beacon.hears", "Host"),
  beacon_connected = parts.field("uint16", "beacon.connected", "Host"),
}

local function ticket(input)
  local digits = ""
  for _ = 1, 8 do digits = digits .. string.format("%02x", input:byte()) end
  return digits
end

local function link(input)
  return string.format("%d-%d", input:number(), input:number())
end

local function set(input)
  local members = {}
  for index, byte in ipairs(input:list(input.byte)) do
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

local function add_token(tree, input)
  local seq, expires = input:number(), input:flag() and input:number()
  local serial, hops, id = input:number(), input:number(), input:wide()
  local token = tree:add(fields.token)
  tree:add(fields.seq, seq)
  token:add(fields.id, id)
  token:add(fields.serial, serial)
  token:add(fields.hops, hops)
  if expires then token:add(fields.expires, expires / 1e6) end
  add_list(token, "Timestamps", fields.ts, input:list(input.wide))
  add_list(token, "Predefined path", fields.predefined_path, input:list(input.number))
  local visited = set(input)
  add_list(token, "Visited set", fields.visited_set, visited)
  add_list(token, "Routing order", fields.routing_order, input:list(input.number))
  add_list(token, "Tickets", fields.tickets, input:list(ticket))
  add_list(token, "Map", fields.map, input:list(link))
  local board = compacts.board(token, input)
  local words = string.format("Token id=%s hop=%d visited=%d", tostring(id), hops, #visited)
  return board == "" and words or words .. " with a board"
end

local function add_ack(tree, input)
  tree:add(fields.ack)
  tree:add(fields.seq, input:number())
  return "Ack"
end

local function add_frame(tree, input)
  return input:variant({ add_token, add_ack, compacts.message })(tree, input)
end

local function add_beacon(tree, input)
  local from, hears, connected = input:number(), {}, {}
  tree:add(fields.beacon_from, from)
  tree:add(fields.beacon_clock, input:number() / 1e6)
  input:list(function()
    hears[#hears + 1] = input:number()
    if input:flag() then connected[#connected + 1] = hears[#hears] end
  end)
  add_list(tree, "Hears", fields.beacon_hears, hears)
  add_list(tree, "Connected to", fields.beacon_connected, connected)
  return string.format("Beacon from %d, hears %d", from, #hears)
end

return { frame = add_frame, beacon = add_beacon }
end)()

local streams = (function()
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
end)()

-- Registers the protocols: beacons on their port, and frames as a post-dissector that follows QUIC.

local QUIC_PORT, BEACON_PORT = 7700, 7701
local SIGNATURE_LENGTH = 32

local caravan = Proto("caravan", "Caravan")
local beacons = Proto("caravan_beacon", "Caravan beacon")

local fields = {
  from = parts.field("uint16", "from", "From host"),
  to = parts.field("uint16", "to", "To host"),
  packets = parts.field("uint32", "packets", "Packets that carried it"),
}
caravan.fields = parts.fields
caravan.init = streams.reset

local malformed =
  ProtoExpert.new("caravan.malformed", "Malformed message", expert.group.MALFORMED, expert.severity.ERROR)
caravan.experts = { malformed }

local function refuse(tree, cause)
  tree:add_proto_expert_info(malformed, "Malformed message: " .. cause)
  return "Malformed"
end

-- Returns the message's words for the Info column.
local function add_message(part, tree, bytes)
  local input = postcard(bytes)
  local well_formed, words = pcall(function()
    local words = part(tree, input)
    input:finish()
    return words
  end)
  return well_formed and words or refuse(tree, words)
end

function beacons.dissector(tvb, pinfo, root)
  pinfo.cols.protocol = "Caravan"
  pinfo.cols.info = add_message(wire.beacon, root:add(beacons, tvb()), tvb:raw():sub(1, -SIGNATURE_LENGTH - 1))
end

local function host_number(address)
  local high, low = tostring(address):match("^10%.77%.(%d+)%.(%d+)$")
  return high and high * 256 + low - 1
end

local source, destination, icmp = Field.new("ip.src"), Field.new("ip.dst"), Field.new("icmp")

function caravan.dissector(_, pinfo, root)
  if pinfo.dst_port ~= QUIC_PORT or icmp() then return end
  local summaries = {}
  for index, frame in ipairs(streams.frames(pinfo.number)) do
    local tree = root:add(caravan)
    for field, address in pairs({ from = source(), to = destination() }) do
      local host = host_number(address.value)
      if host then tree:add(fields[field], host) end
    end
    tree:add(fields.packets, frame.packets)
    summaries[index] = frame.bytes and add_message(wire.frame, tree, frame.bytes) or refuse(tree, "it is too long")
  end
  if #summaries > 0 then
    pinfo.cols.protocol = "Caravan"
    pinfo.cols.info = table.concat(summaries, " | ")
  end
end

DissectorTable.get("udp.port"):add(BEACON_PORT, beacons)
DissectorTable.get("udp.port"):add(QUIC_PORT, Dissector.get("quic"))
register_postdissector(caravan)
