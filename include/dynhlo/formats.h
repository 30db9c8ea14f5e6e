/* Reading and writing modules and literals in XLA's formats. Bytes returned through a `char **`
 * are followed by a NUL that their size leaves out; free them with hlo_free. A size output may be
 * NULL. Files are written whole or not at all. Any thread may call these at any time. */
#ifndef DYNHLO_FORMATS_H
#define DYNHLO_FORMATS_H

#include "dynhlo/module.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t hlo_format;
enum {
  HLO_FORMAT_AUTO = 0,  /* Told from the content when reading, and the path when saving. */
  HLO_FORMAT_TEXT = 1,  /* HLO text. */
  HLO_FORMAT_PROTO = 2, /* HloModuleProto; HloProto and HloSnapshot are read too. */
  /* StableHLO text, of which only static modules are written. Bytecode and JAX's serialized exports
   * are read too. */
  HLO_FORMAT_STABLEHLO = 3
};

typedef struct hlo_read_options {
  size_t struct_size;
  hlo_format format;
  /* What errors call the input. The default is the path, where there is one. */
  const char *name;
  /* The bound of every `?` dimension of a parameter that has no other. */
  int64_t bound;
  /* Bounds of single dimensions, as `bound_count` triples of parameter number,
   * dimension and bound. */
  const int64_t *bounds;
  size_t bound_count;
  /* Sample arguments, whose sizes bound the dimensions that are still unbounded. */
  hlo_literal *const *arguments;
  size_t argument_count;
  /* The most bytes that reading may hold at once, the file and the module included. The default is
   * the memory of the machine or container. */
  uint64_t memory_limit;
  /* The function or computation to take. The default is HLO's ENTRY, or StableHLO's @main or else
   * its only public function. */
  const char *entry;
  /* StableHLO from jax.export: the platforms that it was exported for, in order, as in "cuda,cpu".
   * Only the CPU's branches are then read, and the platform's index is no parameter. The default is
   * what a serialized export says. */
  const char *platforms;
  /* A serialized export: takes its VJP of this order, and not the function. A VJP's parameters are
   * the function's and then a cotangent for each result; it gives a cotangent for each argument. */
  int64_t vjp_order;
} hlo_read_options;

/* Reads and verifies a module from memory. */
HLO_API hlo_error *hlo_module_read(const void *bytes, size_t size, const hlo_read_options *options,
                                   hlo_module **module);

/* Reads and verifies a module from a file. */
HLO_API hlo_error *hlo_module_load(const char *path, const hlo_read_options *options,
                                   hlo_module **module);

/* Writes a module to memory, in that format; HLO_FORMAT_AUTO means HLO text. */
HLO_API hlo_error *hlo_module_write(const hlo_module *module, hlo_format format, char **bytes,
                                    size_t *size);

/* Writes a module to a file. HLO_FORMAT_AUTO means a proto for `.pb`, StableHLO for `.mlir`, and
 * HLO text otherwise. */
HLO_API hlo_error *hlo_module_save(const hlo_module *module, hlo_format format, const char *path);

/* Reads a literal: a LiteralProto, or in HLO syntax, such as "f32[2] {1, 2}". HLO_FORMAT_AUTO tells
 * them apart. */
HLO_API hlo_error *hlo_literal_read(const void *bytes, size_t size, hlo_format format,
                                    hlo_literal **literal);

/* Writes a whole literal: in HLO syntax, or as a LiteralProto if `format` is HLO_FORMAT_PROTO. */
HLO_API hlo_error *hlo_literal_write(const hlo_literal *literal, hlo_format format, char **bytes,
                                     size_t *size);

/* Reads an HloSnapshot's module, its arguments as one tuple, and its result. An output may be NULL
 * to skip that part; a module or result that the snapshot lacks comes back NULL. */
HLO_API hlo_error *hlo_snapshot_load(const char *path, hlo_module **module, hlo_literal **arguments,
                                     hlo_literal **result);

/* Writes an HloSnapshot. `arguments` is a tuple; any of the three parts may be NULL. */
HLO_API hlo_error *hlo_snapshot_save(const hlo_module *module, const hlo_literal *arguments,
                                     const hlo_literal *result, const char *path);

/* Writes any bytes to a file, in the same way as the calls above. */
HLO_API hlo_error *hlo_bytes_save(const void *bytes, size_t size, const char *path);

#ifdef __cplusplus
}
#endif
#endif
