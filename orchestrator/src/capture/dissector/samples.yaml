# Frames as serde names them, each with the fields that the dissector must show for it, in order. Neighbouring values
# differ, so that swapping two fields shows.
- frame: { Ack: { seq: 300 } }
  fields: ack= seq=300
  info: Ack
- frame:
    Token:
      seq: 1
      expires: 2500000
      token:
        tag: { serial: 3, hops: 4, id: 18446744073709551615 }
        ts: [5, 6]
        predefined_path: [0, 1]
        visited_set: [2]
        routing_order: [1, 0]
        tickets: [[1, 2, 3, 4, 5, 6, 7, 255]]
        map: [[0, 1]]
      board: { doses: { wants: { a: { number: 7, total: "8" } }, transfers: { b: { c: "9.5", d: "1/3" } } } }
  fields: >-
    token= id=18446744073709551615 serial=3 hops=4 expires=2.5 ts=5 ts=6 predefined_path=0 predefined_path=1
    visited_set=1 routing_order=1 routing_order=0 tickets=01020304050607ff map=0-1
    item=doses wanter=a number=7 wanted=8 receiver=b giver=c given=9.5 giver=d given=1/3 seq=1
  info: Token id=18446744073709551615 hop=4 visited=1 with a board
- frame: { Compact: { Attach: { heard: 12 } } }
  fields: compact=Attach heard=12
  info: Attach heard=12
- frame: { Compact: { HandOff: { host: van } } }
  fields: compact=HandOff host=van
  info: HandOff van
- frame:
    Compact:
      Up:
        host: van
        parcel:
          ack: 1
          first: 2
          items:
            - attached: { station: depot }
            - commit:
                tx: s1
                tentative: true
                steps:
                  a: { read: { base: van/1 } }
                  b: { write: { base: van/2, value: 100% } }
                  c: { add: "-2.5" }
                  d: { append: [sold, paid] }
  fields: >-
    compact=Up host=van ack=1 first=2 number=2 update=attached station=depot
    number=3 update=commit tx=s1 tentative=1 item=a step=read base=van/1 item=b step=write base=van/2 value=100%
    item=c step=add add=-2.5 item=d step=append record=sold record=paid
  info: >-
    Up van ack=1 #2 attached to depot;
    #3 commit s1 tentative (a read, b write "100%", c add -2.5, d append "sold", "paid")
- frame:
    Compact:
      Up:
        host: van
        parcel:
          ack: 0
          first: 1
          items:
            - plea:
                item: a
                plea: { ask: { need: read, polite: true, has: van/4, stamp: &stamp { life: 7, at: [8, 250000000] } } }
            - plea: { item: b, plea: { ask: { need: write, polite: false, stamp: *stamp } } }
            - plea: { item: c, plea: { ask: { need: { units: "30" }, polite: false, stamp: *stamp } } }
            - plea: { item: d, plea: { ask: { need: { room: { x: "0.1" } }, polite: false, stamp: *stamp } } }
  fields: >-
    compact=Up host=van ack=0 first=1
    number=1 update=plea item=a plea=ask need=read polite=1 has=van/4 life=7 at=8.25
    number=2 update=plea item=b plea=ask need=write polite=0 life=7 at=8.25
    number=3 update=plea item=c plea=ask need=units units=30 polite=0 life=7 at=8.25
    number=4 update=plea item=d plea=ask need=room variable=x room=0.1 polite=0 life=7 at=8.25
  info: "Up van ack=0 #1 a: ask read polite; #2 b: ask write; #3 c: ask 30 units; #4 d: ask room for x = 0.1"
- frame:
    Compact:
      Up:
        host: van
        parcel:
          ack: 0
          first: 1
          items:
            - plea: { item: a, plea: { yield: { grant: 5, reads: true } } }
            - plea: { item: b, plea: { gave: { to: office, total: "6" } } }
            - plea: { item: c, plea: { got: { from: bike, total: "7" } } }
            - plea: { item: d, plea: { keeps: { version: 8, bounds: { x: ["-2/3", "1.5"] } } } }
            - plea: { item: e, plea: return }
  fields: >-
    compact=Up host=van ack=0 first=1
    number=1 update=plea item=a plea=yield grant=5 reads=1
    number=2 update=plea item=b plea=gave peer=office total=6
    number=3 update=plea item=c plea=got peer=bike total=7
    number=4 update=plea item=d plea=keeps box_version=8 variable=x low=-2/3 high=1.5
    number=5 update=plea item=e plea=return
  info: >-
    Up van ack=0 #1 a: yield grant 5 still reads; #2 b: gave office 6 in all; #3 c: got 7 in all from bike;
    #4 d: keeps -2/3 <= x <= 1.5 and 1 more
- frame:
    Compact:
      Down:
        host: van
        parcel:
          ack: 9
          first: 1
          items:
            - settled: { tx: s1, confirmed: true }
            - settled: { tx: s2, confirmed: false }
            - offer: { item: a, offer: { grant: { grant: 5, write: true, version: van/2, value: v, stamp: *stamp } } }
            - offer: { item: b, offer: { units: { from: office, total: "6", asked: true } } }
  fields: >-
    compact=Down host=van ack=9 first=1
    number=1 notice=settled tx=s1 confirmed=1 number=2 notice=settled tx=s2 confirmed=0
    number=3 notice=offer item=a offer=grant grant=5 write=1 version=van/2 value=v life=7 at=8.25
    number=4 notice=offer item=b offer=units peer=office total=6 asked=1
  info: 'Down van ack=9 #1 s1 confirmed; #2 s2 to redo; #3 a: grant 5 write "v"; #4 b: 6 units in all from office'
- frame:
    Compact:
      Down:
        host: van
        parcel:
          ack: 9
          first: 5
          items:
            - offer:
                item: c
                offer: { bounds: { version: 7, bounds: { x: ["1", "2"] }, report: true, asked: false } }
            - offer: { item: d, offer: { denied: taken } }
            - offer: { item: e, offer: { recall: { grant: 8, reads: false } } }
            - offer: { item: f, offer: { shrink: { units: "9", polite: true } } }
  fields: >-
    compact=Down host=van ack=9 first=5
    number=5 notice=offer item=c offer=bounds box_version=7 variable=x low=1 high=2 report=1 asked=0
    number=6 notice=offer item=d offer=denied reason=taken
    number=7 notice=offer item=e offer=recall grant=8 reads=0
    number=8 notice=offer item=f offer=shrink units=9 polite=1
  info: >-
    Down van ack=9 #5 c: bounds 1 <= x <= 2 report; #6 d: denied "taken"; #7 e: recall grant 8; #8 f: shrink by 9 polite
