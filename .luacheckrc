-- What Wireshark gives a dissector.
read_globals = {
  "Dissector", "DissectorTable", "Field", "Proto", "ProtoExpert", "ProtoField", "Struct", "UInt64", "expert",
  "register_postdissector",
}
