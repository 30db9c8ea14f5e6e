/* Arrays that stay with the library between runs: weights, caches and optimizers' states.
 *
 * An array is *resident* if the library owns its memory, as it does for all but those of
 * hlo_literal_wrap. When a second run reads one, a kernel may attach a rearranged copy to it, which
 * all executables share and which is freed with the array. */
#ifndef DYNHLO_RESIDENT_H
#define DYNHLO_RESIDENT_H

#include "dynhlo/run.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a resident array from a copy of `data`, which points at the first element and need not be
 * aligned. `strides` are in bytes, and may be 0 or negative; NULL means row-major. */
HLO_API hlo_error *hlo_literal_put(hlo_type type, const int64_t *dims, size_t rank,
                                   const void *data, const int64_t *strides, hlo_literal **literal);

/* Makes a resident array whose elements the caller must write to `*data` before any other use of
 * it. A pred must be 0 or 1, and the spare bits of a narrow type 0. */
HLO_API hlo_error *hlo_literal_allocate(hlo_type type, const int64_t *dims, size_t rank,
                                        void **data, hlo_literal **literal);

/* Makes a module like this one, in which the parameters with these numbers are donated too. A
 * module that was read already donates what its aliases and buffer donors name, which JAX writes
 * for `donate_argnums`. */
HLO_API hlo_error *hlo_module_donate(const hlo_module *module, const int64_t *parameters,
                                     size_t count, hlo_module **donating);

/* Whether a leaf of the parameters is donated. Leaves are the arrays and tokens, in order, so
 * without tuples a leaf's number is its parameter's. */
HLO_API int32_t hlo_executable_donates(const hlo_executable *executable, size_t leaf);

/* Whether a leaf of the result is meant to be donated to the next run: an alias names it, or it has
 * the shape of a donated leaf that no alias names, bounds aside. */
HLO_API int32_t hlo_executable_returns_donated(const hlo_executable *executable, size_t leaf);

/* As hlo_run, which never donates. For each parameter that has a donated leaf, it takes over the
 * caller's reference to the argument, and sets that entry of `arguments` to NULL.
 *
 * A resident array that nothing else refers to is then updated, or appended to, in its own memory.
 * Any other array is never written: to keep one, retain it first. The result's arrays are resident.
 *
 * If the arguments or options are refused, nothing is taken. After any other failure, or a
 * cancellation, the donated arguments are gone; the entries of `arguments` tell which it was. */
HLO_API hlo_error *hlo_run_donating(const hlo_executable *executable, hlo_literal **arguments,
                                    size_t argument_count, const hlo_run_options *options,
                                    hlo_literal **result);

#ifdef __cplusplus
}
#endif
#endif
