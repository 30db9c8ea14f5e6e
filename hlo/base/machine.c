#include "hlo/base/machine.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_QUOTA UINT64_MAX

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* A file's first or second number; 0 if it has none, as where it says "max" or -1. */
static uint64_t number_in(const char *folder, const char *name, int position) {
  int64_t numbers[2];
  FILE *file = open_in(folder, name);
  if (!file) return 0;
  int count = fscanf(file, "%" SCNd64 " %" SCNd64, &numbers[0], &numbers[1]);
  fclose(file);
  return position < count && numbers[position] > 0 ? (uint64_t)numbers[position] : 0;
}

typedef struct control_group {
  const char *root, *controller;
  bool is_v1;
  char name[PATH_MAX], folder[PATH_MAX];
  size_t mount_length; /* How much of `folder` is the highest group in sight. */
} control_group;

static bool lists(const char *list, const char *word) {
  for (size_t length; *list; list += length + (list[length] == ',')) {
    length = strcspn(list, ",");
    if (length == strlen(word) && strncmp(list, word, length) == 0) return true;
  }
  return false;
}

/* "" past the last. */
static char *take_field(char **rest, const char *separators) {
  return *rest ? strsep(rest, separators) : "";
}

/* A line is NUMBER:CONTROLLERS:NAME. The v2 group lists none, and has those that no v1 group has.
 */
static bool read_membership(control_group *group, char *line) {
  take_field(&line, ":");
  const char *controllers = take_field(&line, ":");
  group->is_v1 = lists(controllers, group->controller);
  if (group->is_v1 || !*controllers)
    snprintf(group->name, sizeof group->name, "%s", take_field(&line, "\n"));
  return group->is_v1;
}

/* In a mount's paths, a space or a backslash is written as in \040. */
static const char *unescaped(char *path) {
  for (char *at = path; (at = strchr(at, '\\')) && strspn(at + 1, "01234567") >= 3; at++) {
    *at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
    memmove(at + 1, at + 4, strlen(at + 4) + 1);
  }
  return path;
}

/* A line is ID PARENT DEVICE TOP PLACE ... - TYPE SOURCE OPTIONS, where TOP is the group that is
 * seen at PLACE. */
static bool read_mount(control_group *group, char *line) {
  char *details = strstr(line, group->is_v1 ? " - cgroup " : " - cgroup2 ");
  if (!details) return false;
  for (int i = 0; i < 4; i++) take_field(&details, " ");
  if (group->is_v1 && !lists(take_field(&details, "\n"), group->controller)) return false;
  for (int i = 0; i < 3; i++) take_field(&line, " ");
  const char *top = unescaped(take_field(&line, " ")), *place = unescaped(take_field(&line, " "));
  size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
  if (strncmp(group->name, top, length) != 0 || !strchr("/", group->name[length])) return false;
  const char *below = strcmp(group->name, "/") == 0 ? "" : group->name + length;
  group->mount_length = strlen(group->root) + strlen(place);
  return snprintf(group->folder, sizeof group->folder, "%s%s%s", group->root, place, below) <
         PATH_MAX;
}

static bool find_line(control_group *group, const char *name,
                      bool (*is_sought)(control_group *, char *line)) {
  FILE *file = open_in(group->root, name);
  if (!file) return false;
  char *line = NULL;
  size_t capacity = 0;
  bool found = false;
  while (!found && getline(&line, &capacity, file) > 0) found = is_sought(group, line);
  free(line);
  fclose(file);
  return found;
}

static uint64_t least_quota(const char *root, const char *controller,
                            uint64_t (*quota_of)(const control_group *)) {
  control_group group = {.root = root, .controller = controller};
  find_line(&group, "proc/self/cgroup", read_membership);
  if (*group.name != '/' || !find_line(&group, "proc/self/mountinfo", read_mount)) return NO_QUOTA;
  uint64_t quota = quota_of(&group);
  for (char *slash; (slash = strrchr(group.folder + group.mount_length, '/'));) {
    *slash = 0;
    quota = least(quota, quota_of(&group));
  }
  return quota;
}

static uint64_t bytes_of(const control_group *group) {
  uint64_t bytes =
      number_in(group->folder, group->is_v1 ? "memory.limit_in_bytes" : "memory.max", 0);
  return bytes ? bytes : NO_QUOTA;
}

static uint64_t cores_of(const control_group *group) {
  uint64_t time = number_in(group->folder, group->is_v1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
  if (!time) return NO_QUOTA;
  uint64_t period = group->is_v1 ? number_in(group->folder, "cpu.cfs_period_us", 0)
                                 : number_in(group->folder, "cpu.max", 1);
  return period ? (time + period - 1) / period : NO_QUOTA;
}

uint64_t memory_quota(const char *root) { return least_quota(root, "memory", bytes_of); }
uint64_t core_quota(const char *root) { return least_quota(root, "cpu", cores_of); }

uint64_t machine_memory(void) {
  static _Atomic uint64_t bytes;
  if (!bytes)
    bytes = least((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
                  memory_quota(""));
  return bytes;
}

int machine_cores(void) {
  static _Atomic uint64_t quota;
  if (!quota) quota = core_quota("");
  cpu_set_t allowed;
  long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : sysconf(_SC_NPROCESSORS_ONLN);
  return cores < 1 ? 1 : (int)least((uint64_t)cores, quota);
}
