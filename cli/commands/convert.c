#include "cli/program.h"
#include "dynhlo/formats.h"

static int convert(const invocation *call) {
  const char *output = module_output_path(call);
  must(hlo_module_save(load_module(call), HLO_FORMAT_AUTO, output));
  return STATUS_OK;
}

const command convert_command = {
    .name = "convert",
    .usage = "MODULE -o OUT",
    .summary = "Writes a module as HLO text, an HloModuleProto or StableHLO text",
    .example = "dynhlo convert model.mlir --bound 64 -o model.pb",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {module_output_flags, module_flags},
    .run = convert};
