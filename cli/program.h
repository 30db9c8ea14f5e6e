/* From a command line to a module, its arguments and the options to run it with. What is returned
 * is held by the session, and any failure ends the process. */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include "cli/command.h"

extern const flag module_flags[];        /* For load_module and load_program. */
extern const flag input_flags[];         /* For load_program. */
extern const flag module_output_flags[]; /* For module_output_path. */
extern const flag engine_flags[];        /* For compile_options_from. */
extern const flag run_flags[];           /* For that and run_options_from. */

/* The first operand. */
hlo_module *load_module(const invocation *call);

/* --output, which is required and must be a place where a module can be saved. */
const char *module_output_path(const invocation *call);

/* False for a pipe, which cannot be read again afterwards. */
bool is_snapshot(const char *path);

typedef struct program {
  const char *path;
  hlo_module *module;
  hlo_literal **arguments;
  size_t argument_count;
  double read_seconds; /* For the module alone. */
} program;

/* The operands are MODULE [INPUT...]. */
program load_program(const invocation *call);

hlo_compile_options compile_options_from(const invocation *call);
hlo_run_options run_options_from(const invocation *call);

const char **parameter_names(const hlo_computation *entry);

#endif
