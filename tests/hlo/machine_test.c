/* Quotas are read from mock copies of /proc and /sys. */
#include "hlo/base/machine.h"
#include "hlo/base/memory.h"
#include "hlo/base/trap.h"
#include "tests/support/files.h"

#include <string.h>
#include <sys/stat.h>

TestSuite(machine, .init = enter_test_folder, .fini = leave_test_folder);

static void put_with_folders(const char *path, const char *contents) {
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
    mkdir(arena_string(test_memory(), path, (size_t)(slash - path)), 0777);
  put_text(path, contents);
}

static void expect_quotas(uint64_t cores, uint64_t bytes) {
  cr_assert_eq(core_quota("."), cores);
  cr_assert_eq(memory_quota("."), bytes);
}

static const char unified_mounts[] =
    "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 20 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

Test(machine, a_container_sees_its_v2_group_at_the_top) {
  put_with_folders("proc/self/cgroup", "0::/\n");
  put_with_folders("proc/self/mountinfo", unified_mounts);
  expect_quotas(UINT64_MAX, UINT64_MAX);
  put_with_folders("sys/fs/cgroup/cpu.max", "max 100000\n");
  put_with_folders("sys/fs/cgroup/memory.max", "max\n");
  expect_quotas(UINT64_MAX, UINT64_MAX);
  put_with_folders("sys/fs/cgroup/cpu.max", "150000 100000\n");
  put_with_folders("sys/fs/cgroup/memory.max", "536870912\n");
  expect_quotas(2, 536870912);
}

Test(machine, the_least_of_nested_groups_counts) {
  put_with_folders("proc/self/cgroup", "0::/pods/pod:1/app\n");
  put_with_folders("proc/self/mountinfo", unified_mounts);
  put_with_folders("sys/fs/cgroup/pods/cpu.max", "300000 100000\n");
  put_with_folders("sys/fs/cgroup/pods/memory.max", "9000\n");
  put_with_folders("sys/fs/cgroup/pods/pod:1/memory.max", "7000\n");
  put_with_folders("sys/fs/cgroup/pods/pod:1/app/cpu.max", "400000 50000\n");
  put_with_folders("sys/fs/cgroup/pods/pod:1/app/memory.max", "max\n");
  put_with_folders("sys/fs/cgroup/pods/other/memory.max", "1\n");
  expect_quotas(3, 7000);
}

Test(machine, v1_groups_come_before_v2_and_may_be_mounted_from_below_the_top) {
  put_with_folders("proc/self/cgroup", "0::/\n5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/a\\b/job\n"
                                       "3:memory:/docker/a\\b\n");
  put_with_folders("proc/self/mountinfo",
                   "29 20 0:25 / /groups/unified rw - cgroup2 cgroup2 rw\n"
                   "30 20 0:26 / /groups/cpuset rw - cgroup cgroup rw,cpuset\n"
                   "31 20 0:27 /docker/a /groups/wrong rw - cgroup cgroup rw,cpu,cpuacct\n"
                   "32 20 0:27 /docker/a\\134b /groups/c\\040pu rw - cgroup cgroup rw,cpu,cpuacct\n"
                   "33 20 0:28 /docker/a\\134b /groups/memory rw - cgroup cgroup rw,memory\n");
  put_with_folders("groups/unified/memory.max", "1\n");
  put_with_folders("groups/c pu/cpu.cfs_quota_us", "-1\n");
  put_with_folders("groups/c pu/cpu.cfs_period_us", "100000\n");
  put_with_folders("groups/c pu/job/cpu.cfs_quota_us", "20000\n");
  put_with_folders("groups/c pu/job/cpu.cfs_period_us", "100000\n");
  put_with_folders("groups/memory/memory.limit_in_bytes", "1073741824\n");
  expect_quotas(1, 1073741824);
}

Test(machine, missing_or_malformed_files_give_no_quota) {
  expect_quotas(UINT64_MAX, UINT64_MAX);
  put_with_folders("proc/self/cgroup", "\nnonsense\n0::/a");
  put_with_folders("proc/self/mountinfo", " - cgroup2 \n1 2 3 / /g - cgroup2 x y\n");
  put_with_folders("g/a/cpu.max", "5 0\n");
  put_with_folders("g/a/memory.max", "");
  expect_quotas(UINT64_MAX, UINT64_MAX);
}

static void hold_two_thirds_twice(void) {
  memory_limit_this_call(0);
  for (int i = 0; i < 2; i++) memory_charge(machine_memory() / 3 * 2);
}

Test(machine, by_default_all_that_a_call_holds_counts_against_its_memory) {
  trap attempt;
  TRY (attempt) hold_two_thirds_twice();
  FAILS(trap_end(&attempt), "memory limit of this machine or container");
}
