/* What the process may use of the machine. A container's limits are those of its control group, v1
 * or v2, and of the groups above that. Nothing here raises. */
#ifndef HLO_BASE_MACHINE_H
#define HLO_BASE_MACHINE_H

#include <stdint.h>

/* Bytes and cores. Each reads its quota once, when first called. */
uint64_t machine_memory(void);
int machine_cores(void);

/* The quotas alone, from /proc and /sys under the folder `root`; UINT64_MAX where there is none.
 * A part of a core counts as one. */
uint64_t memory_quota(const char *root);
uint64_t core_quota(const char *root);

#endif
