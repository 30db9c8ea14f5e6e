/* For test suites and debugging: generating programs, comparing results, tracing a difference to
 * its op, shrinking a failing module, and showing modules and values to people.
 *
 * `arguments` is always a tuple with one element for each parameter. Free texts with hlo_free;
 * their wording may change in any release. */
#ifndef DYNHLO_CONFORMANCE_H
#define DYNHLO_CONFORMANCE_H

#include "dynhlo/inference.h"
#include "dynhlo/run.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlo_generate_options {
  size_t struct_size;
  /* The most steps, of a few ops each, from 1 to 64. The default is 6. */
  int64_t steps;
  /* Gives parameters and results dynamic shapes. By default sizes are set inside the program. */
  int32_t dynamic_entry;
  /* Gives the case in the convention of hlo_padded, with poison in its arguments' padding. */
  int32_t padded;
} hlo_generate_options;

/* Makes a random dynamic program, with arguments on which every correct backend gives `*result`.
 * It depends only on `seed`, `number`, the options and the release. */
HLO_API hlo_error *hlo_generate(uint64_t seed, uint64_t number, const hlo_generate_options *options,
                                hlo_module **module, hlo_literal **arguments, hlo_literal **result);

/* Floats pass where |got - want| <= atol + rtol * |want|. The defaults suit each array's type. */
typedef struct hlo_tolerance {
  size_t struct_size;
  const double *rtol;
  const double *atol;
  /* Compares the arrays in order, whatever tuples they lie in, and passes over tokens. */
  int32_t ignores_nesting;
} hlo_tolerance;

/* Says how `got` differs from `want`, or sets `*text` to NULL if they agree. Types, sizes and
 * integers must be equal, and NaNs in the same places. */
HLO_API hlo_error *hlo_literal_mismatch(const hlo_literal *got, const hlo_literal *want,
                                        const hlo_tolerance *tolerance, char **text);

/* Runs a module somewhere else. The caller takes over `*result`, whose nesting does not matter. An
 * error is the backend's failure, and two with the same code count as the same fault. */
typedef hlo_error *(*hlo_backend_function)(void *context, const hlo_module *module,
                                           const hlo_literal *arguments, hlo_literal **result);

typedef struct hlo_diff_options {
  size_t struct_size;
  /* What is held against the reference engine. The default is the engine that `compile` names. */
  hlo_backend_function backend;
  void *context;
  /* For the reference's runs too. */
  const hlo_compile_options *compile;
  const hlo_run_options *run;
  const hlo_tolerance *tolerance;
  /* Is told of each trial. An answer other than 0 ends the search with HLO_CANCELLED. */
  int32_t (*progress)(void *context, const char *trial);
} hlo_diff_options;

/* Sets `*report` to NULL if a run agrees with the reference's. If not, its first line says how they
 * differ, and the rest names the first op that does, inside calls, branches and loops. `*culprit`
 * is that op or NULL, and `culprit` may be NULL. It is an error if the reference fails. */
HLO_API hlo_error *hlo_diff(const hlo_module *module, const hlo_literal *arguments,
                            const hlo_diff_options *options, char **report, const hlo_op **culprit);

/* Sets `*fails` if the fault shows on this candidate. An error ends the search. */
typedef hlo_error *(*hlo_test_function)(void *context, const hlo_module *module,
                                        const hlo_literal *arguments, const hlo_literal *result,
                                        int32_t *fails);

typedef struct hlo_shrink_options {
  size_t struct_size;
  void *context;
  /* Gives the test the reference's result for each candidate, and so only those that run. */
  int32_t with_result;
  /* For each run of the reference. The default is no limit. */
  double timeout_seconds;
} hlo_shrink_options;

/* Removes ops and lowers bounds for as long as `test` fails. The test sees the input first, which
 * must fail, and each later one that fails is the smallest so far. `arguments` may be NULL, and
 * otherwise shrink with the module. Either output may be NULL. */
HLO_API hlo_error *hlo_shrink(const hlo_module *module, const hlo_literal *arguments,
                              hlo_test_function test, const hlo_shrink_options *options,
                              hlo_module **smallest, hlo_literal **smallest_arguments);

typedef struct hlo_draw_options {
  size_t struct_size;
  /* Shows only the ops of this name, and those within `radius` edges of them. */
  const char *focus;
  int64_t radius;
  /* More are an HLO_LIMIT. The default is no limit. */
  int64_t most_ops;
} hlo_draw_options;

/* Writes the module in Graphviz's language, with what inference knows of sizes and values. */
HLO_API hlo_error *hlo_module_draw(const hlo_module *module, const hlo_draw_options *options,
                                   char **dot);

/* Write what is known of an op's sizes, as in "[0..8, 3]", or "" if they are static; and of its
 * values, as in "{1, 0..?}", or "" unless they are integers or predicates. */
HLO_API hlo_error *hlo_infer_sizes_string(hlo_inference *inference, const hlo_op *op, char **text);
HLO_API hlo_error *hlo_infer_values_string(hlo_inference *inference, const hlo_op *op, char **text);

/* Writes a value in HLO syntax, a row to a line. Unless `whole`, a large array shows its edges. */
HLO_API hlo_error *hlo_literal_to_string(const hlo_literal *literal, int32_t whole, char **text);

/* Writes one line with an op, its operands' names, and a few of its elements or their range. */
HLO_API hlo_error *hlo_op_value_to_string(const hlo_op *op, const hlo_literal *value, char **text);

/* A run's `observe` callback, whose context is the module. It fails at the first op that makes a
 * NaN, and describes it. */
HLO_API hlo_error *hlo_observe_nan(void *module, const hlo_op *op, hlo_literal *const *operands,
                                   size_t operand_count, hlo_literal *value);

#ifdef __cplusplus
}
#endif
#endif
