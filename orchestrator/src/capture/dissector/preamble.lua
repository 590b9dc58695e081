-- Wireshark dissector for Caravan's beacons, tokens and compacts (wire format caravan/1).
--
--   wireshark -X lua_script:caravan.lua capture.pcapng
--   tshark -X lua_script:caravan.lua -r capture.pcapng -Y caravan.token -T fields -e caravan.token.id

-- It may be both installed and named by -X, and Wireshark refuses a protocol that it has already.
if package.loaded["caravan.dissector"] then return end
package.loaded["caravan.dissector"] = true
