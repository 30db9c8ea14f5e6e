/* What `jax.export.Exported.serialize()` writes: bytecode, and how to call it. */
#ifndef STABLEHLO_EXPORT_EXPORT_H
#define STABLEHLO_EXPORT_EXPORT_H

#include "hlo/ir.h"

/* A leaf of the exported function's arguments. */
typedef struct export_argument {
  const hlo_shape *dropped_type; /* NULL if the bytecode takes it. */

  /* Only where some argument is dropped. */
  size_t root;         /* The first leaf of the argument that it is part of. */
  const char *keyword; /* Of that argument, if it was passed by one. */
  const char *path;    /* Within that argument, as in "['w'][0]". NULL below a custom node. */
} export_argument;

typedef struct jax_export {
  byte_string bytecode;
  const char *platforms; /* As in "cpu,cuda". */
  bool runs_anywhere;    /* Its check of the platform is disabled. */
  bool has_vjp;
  export_argument *arguments;
  size_t argument_count, kept_count;
} jax_export;

bool looks_like_export(byte_string source);

/* The function itself at order 0, or else its VJP of that order; the others are not read. The
 * result is in scratch(), and points into the source. Raises on failure. */
jax_export export_read(byte_string source, int64_t vjp_order);

/* The CPU's position among the platforms that are given, as in "cuda,cpu", or else among the
 * export's; either may be NULL. -1 unless there are several. Raises if it is not among them. */
int64_t cpu_position(const char *given, const jax_export *export);

#endif
