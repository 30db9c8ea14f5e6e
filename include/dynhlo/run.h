/* Compiling and running modules. */
#ifndef DYNHLO_RUN_H
#define DYNHLO_RUN_H

#include "dynhlo/module.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t hlo_engine;
enum {
  HLO_ENGINE_FAST = 0,     /* Planned, fused, vectorized and threaded. */
  HLO_ENGINE_REFERENCE = 1 /* One op at a time: the definition of what a program means. */
};

typedef struct hlo_registry hlo_registry;

typedef struct hlo_compile_options {
  size_t struct_size;
  hlo_engine engine;
  /* The most threads that a run uses. The default is the cores that the process may use, within its
   * container's quota. */
  int32_t threads;
  /* Makes it an error when dynamic sizes that an op needs equal differ, in HLO from elsewhere too,
   * whose ops cut them to the least. What dynhlo builds is always checked. */
  int32_t strict;
  /* Forces the fast engine's kernels: "avx512", "avx2" or "portable". The default is the
   * environment's DYNHLO_ISA, or else the best that the processor has. */
  const char *isa;
  /* Targets for custom-calls, beside the built-in ones. The executable copies what it needs. */
  const hlo_registry *registry;
  /* The most bytes that compiling may hold at once, the executable included. The default is the
   * memory of the machine or container. A run has its own. */
  uint64_t memory_limit;
  /* When runs of the fast engine generate machine code: "hot", for loops and chains that have run
   * long enough, or "off". For testing there are "always", and "midway" through each loop. The
   * default is the environment's DYNHLO_CODEGEN, or else "hot". Results do not depend on it. */
  const char *codegen;
} hlo_compile_options;

/* Callbacks are called on the thread that called hlo_run, with `context` first. What they are
 * given is borrowed. One that returns an error ends the run, and hlo_run returns that error. */
typedef struct hlo_run_options {
  size_t struct_size;
  /* The most bytes that the run may hold at once. The default is the memory of the machine or
   * container. */
  uint64_t memory_limit;
  /* Ends the run with HLO_CANCELLED after this long. The default is no limit. */
  double timeout_seconds;
  /* Seeds the rng op. Equal seeds give equal results. */
  uint64_t seed;
  /* If not NULL, receives the most bytes that the run held at once, arguments excluded. */
  uint64_t *peak_bytes;
  void *context;
  /* Polled every few milliseconds, or less often if it is slow; an answer other than 0 ends the
   * run with HLO_CANCELLED. To cancel from another thread, have it read an atomic flag. */
  int32_t (*should_stop)(void *context);
  /* Supplies the value of an infeed or of a recv from the host, which must fit `shape` as an
   * argument fits its parameter. The run takes over `*value`. */
  hlo_error *(*infeed)(void *context, const hlo_op *op, const hlo_shape *shape,
                       hlo_literal **value);
  /* Receives the value of an outfeed or of a send to the host. */
  hlo_error *(*outfeed)(void *context, const hlo_op *op, hlo_literal *value);
  /* Sees each op's operands and value as it is computed, except inside reducers and comparators.
   * Fused ops have no values of their own, so an observed run uses the reference engine. */
  hlo_error *(*observe)(void *context, const hlo_op *op, hlo_literal *const *operands,
                        size_t operand_count, hlo_literal *value);
  /* After a run of the fast engine, receives each step that ran: its kind, the ops that it came
   * from, how often it ran, and its total time. */
  void (*profile)(void *context, const char *kind, const hlo_op *const *ops, size_t op_count,
                  uint64_t calls, double seconds);
  /* If not NULL, receives roughly how many elements the run processed. On one thread that shows
   * how cost grows, with no clock. Counts from different releases do not compare. */
  uint64_t *work;
} hlo_run_options;

typedef struct hlo_executable hlo_executable;

/* Prepares a module to run at any sizes within its bounds. Refuses, by name, what cannot run here:
 * unknown custom-calls, elided constants and ops that need several devices. The executable keeps
 * its own reference to the module. */
HLO_API hlo_error *hlo_compile(const hlo_module *module, const hlo_compile_options *options,
                               hlo_executable **executable);

/* Verifies the fast engine's plan, and writes it for people to read; the notation may change in any
 * release. Free `*text` with hlo_free. */
HLO_API hlo_error *hlo_executable_plan(const hlo_executable *executable, char **text);

/* Runs on one argument per parameter. An array fits a `<=` dimension at any size up to the bound.
 * The result has its actual sizes, and may share memory with the arguments. Many threads may run
 * one executable at once. */
HLO_API hlo_error *hlo_run(const hlo_executable *executable, hlo_literal *const *arguments,
                           size_t argument_count, const hlo_run_options *options,
                           hlo_literal **result);

/* Adds a reference, and returns its argument. */
HLO_API hlo_executable *hlo_executable_retain(const hlo_executable *executable);

/* Drops a reference. */
HLO_API void hlo_executable_release(hlo_executable *executable);

/* Names the shared library that has LAPACK, or that links it, in place of liblapack.so.3. It is for
 * the whole process, and has no effect once a LAPACK has been opened. */
HLO_API hlo_error *hlo_use_lapack(const char *path);

/* Computes a custom-call from its operands, which have their actual sizes. `config` is the op's
 * backend_config. It stores in `*result` a literal that fits the op's shape, which the run takes
 * over; a static dimension may fall short only if an operand is below its bounds. It is called on
 * the thread that called hlo_run, so perhaps on several at once. */
typedef hlo_error *(*hlo_custom_call_function)(void *context, const hlo_op *op, const char *config,
                                               size_t config_size, hlo_literal *const *operands,
                                               size_t operand_count, hlo_literal **result);

/* Makes an empty registry. It may be used by one thread at a time while it is being changed. */
HLO_API hlo_error *hlo_registry_new(hlo_registry **registry);

/* Adds or replaces a target, which comes before a built-in one of that name. `context` must
 * outlive every executable compiled with it. */
HLO_API hlo_error *hlo_registry_add(hlo_registry *registry, const char *target,
                                    hlo_custom_call_function function, void *context);

/* Frees a registry. Executables compiled with it keep working. */
HLO_API void hlo_registry_free(hlo_registry *registry);

#ifdef __cplusplus
}
#endif
#endif
