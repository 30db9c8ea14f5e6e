#include "cli/transform.h"

#include <string.h>

static int vmap(const invocation *call) {
  const char *written = required_flag(call, "--size"), *rest = written;
  hlo_vmap_options options = {.struct_size = sizeof options,
                              .is_dynamic = strncmp(written, "<=", 2) == 0};
  if (options.is_dynamic) rest += 2;
  int64_t size;
  if (!take_integer(&rest, &size) || *rest)
    usage_error(call, "--size must be a number such as 8, or a bound such as '<=8', not `%s`",
                written);
  _Static_assert(HLO_NOT_MAPPED == -1, "flag_list gives -1 for none");
  options.in_axes = flag_list(call, "--in-axes", true, &options.in_axis_count);
  options.ragged = has_flag(call, "--ragged");
  transform work = begin_transform(call);
  return finish_transform(call, work, hlo_vmap(work.builder, work.function, size, &options));
}

const command vmap_command = {
    .name = "vmap",
    .usage = "MODULE --size N|'<=N' [--in-axes 0,none] [--ragged] -o OUT",
    .summary = "Writes a module that maps this one over a new axis",
    .details = "The new axis leads in every array of the result.",
    .example = "dynhlo vmap model.hlo --size '<=64' --in-axes none,0 -o batched.hlo",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {module_output_flags,
              FLAGS({"--size", "N", "The size of the new axis, or with '<=N' its bound"},
                    {"--in-axes", "LIST", "Its place in each parameter, or none (default: all 0)"},
                    {"--ragged", NULL, "Give (padded results, each element's sizes)"}),
              module_flags},
    .run = vmap};
