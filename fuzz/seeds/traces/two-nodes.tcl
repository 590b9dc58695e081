$node_(0) set X_ 1.5
$node_(0) set Y_ 0
$ns_ at 1.0 "$node_(1) setdest 400 90 25"
$ns_ at 9 "$node_(1) set X_ 70" ;# a jump
