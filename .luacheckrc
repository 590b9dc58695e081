-- What Wireshark gives a dissector.
read_globals = {
  "Dissector", "DissectorTable", "Field", "Proto", "ProtoExpert", "ProtoField", "Struct", "UInt64", "expert",
  "register_postdissector",
}

-- The dissector's files are joined into one, where each sees those before it.
files["**/dissector/compacts.lua"] = { read_globals = { "parts" } }
files["**/dissector/wire.lua"] = { read_globals = { "parts", "compacts" } }
files["**/dissector/main.lua"] = { read_globals = { "postcard", "parts", "wire", "streams" } }
