#include "cli/transform.h"

static int jvp(const invocation *call) {
  hlo_derivative_options options = derivative_options_from(call);
  options.batch = flag_integer(call, "--batch", 1, INT32_MAX, 0);
  transform work = begin_transform(call);
  return finish_transform(call, work, hlo_jvp(work.builder, work.function, &options));
}

const command jvp_command = {
    .name = "jvp",
    .usage = "MODULE [--wrt 0,1] [--batch N] -o OUT",
    .summary = "Writes a module that also gives directional derivatives",
    .details = "It takes the parameters and then a tangent for each of --wrt, and returns\n"
               "(value, tangent).",
    .example = "dynhlo jvp model.hlo --wrt 0 --batch 8 -o tangents.hlo",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {module_output_flags, derivative_flags,
              FLAGS({"--batch", "N", "Gives every tangent a leading axis of this size"}),
              module_flags},
    .run = jvp};
