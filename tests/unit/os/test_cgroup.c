#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "check.h"
#include "os/cgroup.h"

#define OTHER_MOUNT "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
#define V1_MOUNT(top, folder, list) "37 36 0:33 " top " " folder " rw - cgroup cgroup rw," list "\n"
#define V2_MOUNT(top, folder)                                                                      \
    "46 36 0:42 " top " " folder " rw shared:4 master:2 - cgroup2 none rw\n"

static char tree[PATH_MAX];

static int make_tree(void **state) {
    snprintf(tree, sizeof tree, "/tmp/cgroup-test-XXXXXX");
    return mkdtemp(tree) == NULL;
}

static int remove_one(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    return remove(path);
}

static int remove_tree(void **state) { return nftw(tree, remove_one, 8, FTW_DEPTH | FTW_PHYS); }

static void put(const char *name, const char *text) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", tree, name);
    for (char *slash = path + strlen(tree); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    CHECK(file);
    fputs(text, file);
    fclose(file);
}

static unsigned quota_given(const char *groups, const char *mounts) {
    put("/proc/self/cgroup", groups);
    put("/proc/self/mountinfo", mounts);
    return cgroup_cpu_quota(tree);
}

static void test_the_memory_limit_is_the_tightest_on_the_way(void **state) {
    put("/cg/memory.max", "max\n");
    put("/cg/a/memory.max", "5000000000\n");
    put("/cg/a/b/memory.max", "6000000000\n");
    quota_given("0::/a/b\n", V2_MOUNT("/", "/cg"));
    CHECK(cgroup_memory_limit(tree) == 5000000000);
    put("/old/a/memory.limit_in_bytes", "4096\n");
    quota_given("3:memory:/a\n0::/a/b\n", V2_MOUNT("/", "/cg") V1_MOUNT("/", "/old", "memory"));
    CHECK(cgroup_memory_limit(tree) == 4096);
}

static void test_without_groups_there_is_no_quota(void **state) {
    put("/cpu.max", "100000 100000\n");
    CHECK(cgroup_cpu_quota(tree) == UINT_MAX);
    CHECK(quota_given("0::/\n", OTHER_MOUNT) == UINT_MAX);
    CHECK(quota_given("0::/a\n", V2_MOUNT("/", "/cg")) == UINT_MAX);
    CHECK(quota_given("nonsense", "- - -\n\n1 2 3 \\0 \\ - cgroup2") == UINT_MAX);
}

static void test_a_quota_is_rounded_up(void **state) {
    static const struct {
        const char *text;
        unsigned cpus;
    } cases[] = {
        {"1000 100000\n", 1},
        {"200000 100000\n", 2},
        {"200001 100000\n", 3},
        {"150000 50000\n", 3},
        {"max 100000\n", UINT_MAX},
        {"100000 0\n", UINT_MAX},
        {"100000\n", UINT_MAX},
        {"", UINT_MAX},
        {"17592186044415 1000\n", UINT_MAX},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put("/cg/cpu.max", cases[i].text);
        CHECK(quota_given("0::/\n", OTHER_MOUNT V2_MOUNT("/", "/cg")) == cases[i].cpus);
    }
}

static void test_the_tightest_of_nested_groups_holds(void **state) {
    put("/cg/a/cpu.max", "800000 100000\n");
    put("/cg/a/b/cpu.max", "300000 100000\n");
    put("/cg/a/b/c/cpu.max", "max 100000\n");
    put("/cg/a/b/c/d:e/cpu.max", "200000 100000\n");
    put("/cg/a/b/f/cpu.max", "500000 100000\n");
    CHECK(quota_given("0::/a\n", V2_MOUNT("/", "/cg")) == 8);
    CHECK(quota_given("0::/a/b/c\n", V2_MOUNT("/", "/cg")) == 3);
    CHECK(quota_given("0::/a/b/f\n", V2_MOUNT("/", "/cg")) == 3);
    CHECK(quota_given("0::/a/b/c/d:e\n", V2_MOUNT("/", "/cg")) == 2);
}

static void test_version_1_is_found_among_other_hierarchies(void **state) {
    const char *mounts = V2_MOUNT("/", "/cg/unified") V1_MOUNT("/", "/cg/cpuset", "cpuset")
        V1_MOUNT("/", "/cg/cpu,cpuacct", "cpu,cpuacct");
    put("/cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    put("/cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("/cg/cpu,cpuacct/a/cpu.cfs_quota_us", "125000\n");
    put("/cg/cpu,cpuacct/a/cpu.cfs_period_us", "50000\n");
    put("/cg/unified/a/cpu.max", "700000 100000\n");
    CHECK(quota_given("5:cpuset:/x\n4:cpu,cpuacct:/a/b\n0::/a\n", mounts) == 3);
    CHECK(quota_given("5:cpuset:/a\n4:cpuacct,cpu:/\n0::/\n", mounts) == UINT_MAX);
    CHECK(quota_given("5:cpuset:/x\n0::/a\n", mounts) == 7);
}

static void test_a_container_mounts_only_its_own_part(void **state) {
    put("/cg/cpu.max", "400000 100000\n");
    put("/cg/app/cpu.max", "200000 100000\n");
    put("/other/cpu.max", "100000 100000\n");
    const char *mounts = V2_MOUNT("/box/7", "/other") V2_MOUNT("/box/7f", "/cg");
    CHECK(quota_given("0::/box/7f\n", mounts) == 4);
    CHECK(quota_given("0::/box/7f/app\n", mounts) == 2);
    CHECK(quota_given("0::/\n", V2_MOUNT("/box/7f", "/cg")) == 4);
}

static void test_paths_of_mounts_are_unescaped(void **state) {
    put("/c g/app/cpu.max", "200000 100000\n");
    CHECK(quota_given("0::/a\\x2db/app\n", V2_MOUNT("/a\\134x2db", "/c\\040g")) == 2);
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, make_tree, remove_tree)

RUN_TESTS(IN_TREE(test_without_groups_there_is_no_quota), IN_TREE(test_a_quota_is_rounded_up),
          IN_TREE(test_the_tightest_of_nested_groups_holds),
          IN_TREE(test_version_1_is_found_among_other_hierarchies),
          IN_TREE(test_a_container_mounts_only_its_own_part),
          IN_TREE(test_paths_of_mounts_are_unescaped),
          IN_TREE(test_the_memory_limit_is_the_tightest_on_the_way))
