#include "cli/transform.h"

static int pad(const invocation *call) {
  transform work = begin_transform(call);
  return finish_transform(call, work, hlo_padded(work.builder, work.function));
}

const command pad_command = {
    .name = "pad",
    .usage = "MODULE -o OUT",
    .summary = "Writes a static module that any XLA backend can run in this one's place",
    .details = "It takes each array at its bounds, and then an s32 vector of all their sizes.\n"
               "It gives its results likewise, and then an s32 status, which is 0 unless a\n"
               "check failed.",
    .example = "dynhlo pad model.hlo -o padded.mlir",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {module_output_flags, module_flags},
    .run = pad};
