/* Facts about the commands for places. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts geo_facts[] = {
    {"geoadd", "3.2.0", "O(log(N)) per member, in a set of N",
     .arguments = "key condition=[NX | XX]@6.2.0 [change=CH]@6.2.0 "
                  "data=<longitude:double latitude:double member>...",
     HISTORY("6.2.0 Takes CH, NX and XX.")},
    {"geodist", "3.2.0", "O(1)", .arguments = "key member1 member2 unit=[M | KM | FT | MI]"},
    {"geohash", "3.2.0", "O(1) per member"},
    {"geopos", "3.2.0", "O(1) per member"},
    {"georadius", "3.2.0", "O(N+log(M)) for N nearby places out of M",
     .arguments = "key longitude:double latitude:double radius:double unit=<M | KM | FT | MI> "
                  "[WITHCOORD] [WITHDIST] [WITHHASH] count-block=[<COUNT count:int> [ANY]@6.2.0] "
                  "order=[ASC | DESC] store=[STORE storekey=key#1 | STOREDIST storedistkey=key#2]",
     DEPRECATED("6.2.0", "`GEOSEARCH` or `GEOSEARCHSTORE`"),
     HISTORY("6.2.0 Takes ANY.", "7.0.0 Units may be in capitals.")},
    {"georadius_ro", "3.2.10", "O(N+log(M)) for N nearby places out of M",
     .arguments = "key longitude:double latitude:double radius:double unit=<M | KM | FT | MI> "
                  "[WITHCOORD] [WITHDIST] [WITHHASH] count-block=[<COUNT count:int> [ANY]@6.2.0] "
                  "order=[ASC | DESC]",
     DEPRECATED("6.2.0", "`GEOSEARCH FROMLONLAT`"),
     HISTORY("6.2.0 Takes ANY.", "7.0.0 Units may be in capitals.")},
    {"georadiusbymember", "3.2.0", "O(N+log(M)) for N nearby places out of M",
     .arguments = "key member radius:double unit=<M | KM | FT | MI> [WITHCOORD] [WITHDIST] "
                  "[WITHHASH] count-block=[<COUNT count:int> [ANY]] order=[ASC | DESC] "
                  "store=[STORE storekey=key#1 | STOREDIST storedistkey=key#2]",
     DEPRECATED("6.2.0", "`GEOSEARCH` or `GEOSEARCHSTORE`"),
     HISTORY("6.2.0 Takes ANY.", "7.0.0 Units may be in capitals.")},
    {"georadiusbymember_ro", "3.2.10", "O(N+log(M)) for N nearby places out of M",
     .arguments = "key member radius:double unit=<M | KM | FT | MI> [WITHCOORD] [WITHDIST] "
                  "[WITHHASH] count-block=[<COUNT count:int> [ANY]] order=[ASC | DESC]",
     DEPRECATED("6.2.0", "`GEOSEARCH FROMMEMBER`"),
     HISTORY("6.2.0 Takes ANY.", "7.0.0 Units may be in capitals.")},
    {"geosearch", "6.2.0", "O(N+log(M)) for N nearby places out of M",
     .arguments = "key from=<FROMMEMBER member | fromlonlat=<FROMLONLAT longitude:double "
                  "latitude:double>> by=<circle=<<BYRADIUS radius:double> "
                  "unit=<M | KM | FT | MI>> | box=<<BYBOX width:double> height:double "
                  "unit=<M | KM | FT | MI>>> order=[ASC | DESC] "
                  "count-block=[<COUNT count:int> [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
     HISTORY("7.0.0 Units may be in capitals.")},
    {"geosearchstore", "6.2.0", "O(N+log(M)) for N nearby places out of M",
     .arguments = "destination#0 source#1 from=<FROMMEMBER member | "
                  "fromlonlat=<FROMLONLAT longitude:double latitude:double>> "
                  "by=<circle=<<BYRADIUS radius:double> unit=<M | KM | FT | MI>> | "
                  "box=<<BYBOX width:double> height:double unit=<M | KM | FT | MI>>> "
                  "order=[ASC | DESC] count-block=[<COUNT count:int> [ANY]] [STOREDIST]",
     HISTORY("7.0.0 Units may be in capitals.")},
    {0},
};
// clang-format on
