/* Conditional and geographic writes are logged as plain commands, which any Redis can replay. */
#include "handlers.h"

extern const struct command string_commands[], comparison_commands[], increx_commands[],
    geo_place_commands[], geo_search_commands[];

static void test_conditional_writes(void **state) {
    run("SET k a IFNE b EX 5", "+OK", "SET k a PXAT 6000", NULL);
    run("SET k b IFEQ b", "$-1", "", "");
    run("DELEX k IFEQ a", ":1", "DEL k", "del");
    run("MSETEX 2 a 1 b 2 NX PX 5", ":1", "SET a 1 PXAT 1005 SET b 2 PXAT 1005", NULL);
    run("DELIFEQ a 1", ":1", "DEL a", "del");
    run("DELEX b", ":1", "DEL b", "del");
}

static void test_increx(void **state) {
    run("INCREX n EX 5 ENX", ":1 :1", "SET n 1 PXAT 6000", "new expire");
    run("INCREX n EX 9 ENX", ":2 :1", "SET n 2 KEEPTTL", "");
    run("INCREX n UBOUND 2 PERSIST", ":2 :0", "", "");
    run("INCREX n BYFLOAT 0.5 PERSIST", "2.5 0.5", "SET n 2.5", "persist");
    run("INCREX n BYFLOAT 1 PXAT 1", "3.5 1", "DEL n", "del");
}

static void test_places(void **state) {
    run("GEOADD g 0 0 a", ":1", "ZADD g 3377699720527872 a", NULL);
    run("GEOADD g NX 1 2 a 1 2 b", ":1", "ZADD g 3378080408407459 b", NULL);
    run("GEOADD g 0 0 a", ":0", "", "");
    run("GEORADIUSBYMEMBER g b 1 km STOREDIST d", ":1", "DEL d ZADD d 0 b", NULL);
    run("GEORADIUS g 50 50 1 km STORE d", ":0", "DEL d", "del");
    run("GEORADIUS g 50 50 1 km STORE d", ":0", "", "");
}

int main(void) {
    serve((const struct command *[]){string_commands, comparison_commands, increx_commands,
                                     geo_place_commands, geo_search_commands, NULL});
    now_ms = 1000;
    const struct CMUnitTest tests[] = {TEST(test_conditional_writes), TEST(test_increx),
                                       TEST(test_places)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
