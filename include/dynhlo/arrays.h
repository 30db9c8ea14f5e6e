/* Array files: numpy's npy and npz, safetensors, XLA's literal and snapshot protos, and literals in
 * HLO syntax. Any thread may call these at any time.
 *
 *   hlo_arrays *weights;
 *   hlo_literal *arguments[3] = {NULL};
 *   hlo_error *error = hlo_arrays_load("weights.safetensors", NULL, &weights);
 *   if (!error) error = hlo_arrays_match(&weights, 1, module, NULL, arguments, 3); */
#ifndef DYNHLO_ARRAYS_H
#define DYNHLO_ARRAYS_H

#include "dynhlo/module.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An immutable list of values, each of which may have a name. */
typedef struct hlo_arrays hlo_arrays;

typedef struct hlo_arrays_options {
  size_t struct_size;
  /* The most bytes that reading may hold at once, the arrays included but not a mapped file. The
   * default is the memory of the machine or container. */
  uint64_t memory_limit;
  /* Reads the file into memory, as is the default, even if `map` is set. */
  int32_t copy;
  /* A flag. Maps a large file, so that the aligned arrays of a safetensors or npy file point into
   * it. The caller then sees to it that the file is not cut short or rewritten in place during the
   * call, or while any of them lives. Saving over it with this library is safe. */
  int64_t map;
  /* A flag. Leaves out named entries of types that HLO lacks, such as strings. One of them is then
   * an error only in hlo_arrays_match, and only if it is named after a parameter. */
  int64_t skip_unsupported;
} hlo_arrays_options;

/* Reads a file, whose format is told from its content. A snapshot gives its arguments. Entries
 * named arr_0, arr_1... or 0, 1... come first, by number, and the others in the file's order. */
HLO_API hlo_error *hlo_arrays_load(const char *path, const hlo_arrays_options *options,
                                   hlo_arrays **arrays);

/* Makes a list that takes its own reference to each value. `names`, or any name, may be NULL. */
HLO_API hlo_error *hlo_arrays_new(hlo_literal *const *values, const char *const *names,
                                  size_t count, hlo_arrays **arrays);

/* Frees a list. Values that have other references live on. */
HLO_API void hlo_arrays_free(hlo_arrays *arrays);

/* The number of entries; 0 for NULL. */
HLO_API size_t hlo_arrays_count(const hlo_arrays *arrays);

/* An entry's name, valid as long as the list; NULL if it has none or there is no such entry. */
HLO_API const char *hlo_arrays_name(const hlo_arrays *arrays, size_t index);

/* An entry's value, valid as long as the list; NULL if there is no such entry. */
HLO_API hlo_literal *hlo_arrays_value(const hlo_arrays *arrays, size_t index);

typedef struct hlo_match_options {
  size_t struct_size;
  /* Converts an array to its parameter's element type. By default a difference is an error. */
  int32_t cast;
} hlo_match_options;

/* Finds a module's arguments in `list_count` lists. `arguments` has a slot for each parameter; each
 * slot that is NULL and that the lists supply gets a reference, which the caller releases. Other
 * slots, and on failure all, are left as they were. Sizes are not checked until the run.
 *
 * Names come first. An entry "a.b" or "a/b" is for the parameter that the module or its frontend
 * calls a.b, a['b'] or params['a']['b']. A list may hold more names than the module needs, but it
 * is an error if none of them is a parameter's. Then entries with no name, or only a number, fill
 * the remaining slots in order; a tuple parameter takes a tuple, or as many arrays as it holds. */
HLO_API hlo_error *hlo_arrays_match(hlo_arrays *const *lists, size_t list_count,
                                    const hlo_module *module, const hlo_match_options *options,
                                    hlo_literal **arguments, size_t argument_count);

/* Writes a value, whole or not at all, in the format that the path's extension names: .npy, .npz,
 * .safetensors, .pb (a LiteralProto), or .txt or none (HLO syntax). The first three hold the arrays
 * of a tuple in order, without its nesting or tokens, and .npy holds only one. In .npz and
 * .safetensors they are called `names`, one for each, or arr_0, arr_1... if that is NULL. */
HLO_API hlo_error *hlo_literal_save(const hlo_literal *value, const char *const *names,
                                    size_t name_count, const char *path);

#ifdef __cplusplus
}
#endif
#endif
