#include "cli/program.h"
#include "cli/values.h"

#include "dynhlo/transforms.h"

static int check(const invocation *call) {
  enum { MOST_ON_A_LINE = 4 };
  const hlo_module *module = load_module(call);
  const hlo_computation *entry = hlo_module_entry(module);
  size_t count = hlo_computation_parameter_count(entry);
  const char **names = parameter_names(entry);
  bool is_long = count > MOST_ON_A_LINE;
  printf("%s(", hlo_module_name(module));
  for (size_t i = 0; i < count; i++) {
    const hlo_op *parameter = hlo_computation_parameter(entry, i);
    printf("%s%s%s: %s", i ? "," : "",
           is_long ? "\n  "
           : i     ? " "
                   : "",
           names[i], shape_text(hlo_op_shape(parameter)));
  }
  printf("%s) -> %s\n", is_long ? "\n" : "", shape_text(hlo_op_shape(hlo_computation_root(entry))));

  /* A valid module may still be one that only XLA can run, which is worth knowing early. */
  hlo_compile_options options = {.struct_size = sizeof options, .engine = HLO_ENGINE_REFERENCE};
  hlo_executable *executable;
  const hlo_error *obstacle = hold_error(hlo_compile(module, &options, &executable));
  hold_executable(executable);
  fflush(stdout);
  if (obstacle)
    fprintf(stderr, "dynhlo: %s is valid, but cannot run here: %s\n", call->operands[0],
            hlo_error_message(obstacle));
  const hlo_op *dynamic = hlo_module_op_to_pad(module);
  if (dynamic)
    fprintf(stderr, "dynhlo: %s needs `dynhlo pad` before XLA can run it, for ops such as %s\n",
            call->operands[0], hlo_op_name(dynamic));
  return STATUS_OK;
}

const command check_command = {.name = "check",
                               .usage = "MODULE",
                               .summary = "Reads and verifies a module, and prints its signature",
                               .example = "dynhlo check model.mlir --bound 64",
                               .least_operands = 1,
                               .most_operands = 1,
                               .flags = {module_flags},
                               .run = check};
