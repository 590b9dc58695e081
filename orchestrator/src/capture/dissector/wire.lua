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
