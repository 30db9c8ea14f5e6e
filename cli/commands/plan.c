#include "cli/program.h"

static int plan(const invocation *call) {
  hlo_compile_options options = {.struct_size = sizeof options,
                                 .strict = has_flag(call, "--strict")};
  hlo_executable *executable;
  char *text;
  must_for(call->operands[0], hlo_compile(load_module(call), &options, &executable));
  must_for(call->operands[0], hlo_executable_plan(hold_executable(executable), &text));
  fputs(hold(hlo_free, text), stdout);
  return STATUS_OK;
}

const command plan_command = {
    .name = "plan",
    .usage = "MODULE",
    .summary = "Prints the steps by which the fast engine runs a module",
    .example = "dynhlo plan model.mlir --bound 64",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {FLAGS({"--strict", NULL, "Includes the checks that `run --strict` makes"}),
              module_flags},
    .run = plan};
