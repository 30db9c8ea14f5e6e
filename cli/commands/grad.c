#include "cli/transform.h"

static int grad(const invocation *call) {
  hlo_derivative_options options = derivative_options_from(call);
  options.trip_bound = flag_integer(call, "--trip-bound", 1, INT32_MAX, 0);
  transform work = begin_transform(call);
  return finish_transform(call, work, hlo_grad(work.builder, work.function, &options));
}

const command grad_command = {
    .name = "grad",
    .usage = "MODULE [--wrt 0,1] -o OUT",
    .summary = "Writes a module that also gives the gradients of a scalar result",
    .details = "It has the same parameters, and returns (value, gradients...).",
    .example = "dynhlo grad loss.hlo --wrt 0,1 -o loss_and_gradients.hlo",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {module_output_flags, derivative_flags,
              FLAGS({"--trip-bound", "N", "The most iterations of a loop with no inferred bound"}),
              module_flags},
    .run = grad};
