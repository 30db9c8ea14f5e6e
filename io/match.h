/* Lists of arrays, and which of their entries is which parameter's argument. */
#ifndef IO_MATCH_H
#define IO_MATCH_H

#include "hlo/ir.h"
#include "io/array_files.h"

struct hlo_arrays {
  arena memory; /* Holds all below. */
  array_list entries;
  array_list skipped; /* These have only a name and a refusal. */
  const char *path;   /* For errors; may be NULL. */
};

/* N for a name that only gives a position, as "arr_N" and "N" do; else -1. */
int64_t position_in_name(const char *name);

/* Fills the NULL slots of `arguments` that the lists supply, as hlo_arrays_match describes. The
 * values are held by the lists or by scratch(). */
void match_arguments(struct hlo_arrays *const *lists, size_t list_count, const hlo_module *module,
                     bool cast, hlo_literal **arguments);

#endif
