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
