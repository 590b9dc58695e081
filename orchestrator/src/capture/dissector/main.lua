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
