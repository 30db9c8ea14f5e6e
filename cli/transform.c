#include "cli/transform.h"

#include "dynhlo/formats.h"

const flag derivative_flags[] = {
    {"--wrt", "LIST", "The parameters to differentiate by (default: all that hold floats)"}, {0}};

hlo_derivative_options derivative_options_from(const invocation *call) {
  hlo_derivative_options options = {.struct_size = sizeof options};
  options.wrt = flag_list(call, "--wrt", false, &options.wrt_count);
  return options;
}

transform begin_transform(const invocation *call) {
  const char *output = module_output_path(call);
  const hlo_module *module = load_module(call);
  const char *name = formatted("%s_%s", call->command->name, hlo_module_name(module));
  hlo_builder *builder = new_builder(name);
  return (transform){builder, hlo_import(builder, module), output};
}

int finish_transform(const invocation *call, transform work, const hlo_computation *transformed) {
  hlo_module *module;
  must_for(call->operands[0], hlo_build_module(work.builder, transformed, &module));
  must(hlo_module_save(hold_module(module), HLO_FORMAT_AUTO, work.output));
  return STATUS_OK;
}
