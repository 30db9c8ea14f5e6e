/* Checks, as a status. The op that sets a status has its message for a source name, which every
 * format keeps. */
#include "builder/transforms/pad/padding.h"

#include "dynhlo/transforms.h"

#include <stdio.h>
#include <string.h>

#define MESSAGE_START "status %" PRId64 ": "

hlo_op *status_of(padder *p) { return p->status ? p->status : zero_of(p, HLO_S32); }

static hlo_op *any_of(padder *p, hlo_op *flags) {
  int_list all = dimensions_in(first_dimensions(flags->shape->rank));
  return all.count ? hlo_reduce_by(p->b, flags, "or", all.at, all.count) : flags;
}

static hlo_op *status_if(padder *p, hlo_op *fails, int64_t number, const char *message) {
  hlo_op *operands[] = {fails, s32_constant(p->b, number), status_of(p)};
  hlo_op select = op_blank(OP_SELECT);
  select.source =
      &(op_source){.name = arena_printf(scratch(), MESSAGE_START "%s", number, message)};
  return builder_add_on(p->b, &select, operands, COUNT_OF(operands));
}

void add_check(padder *p, const hlo_op *op, hlo_op *fails, const char *message, op_vector numbers) {
  if (!shape_element_count(fails->shape)) return;
  fails = any_of(p, fails);
  if (!scalar_range(p, fails).upper) return;
  const char **words = NEW_ARRAY(scratch(), const char *, numbers.count);
  for (size_t i = 0; i < numbers.count; i++) {
    int_range range =
        numbers.at[i]->shape->rank ? (int_range){0, 1} : scalar_range(p, numbers.at[i]);
    words[i] = range.lower == range.upper ? arena_printf(scratch(), "%" PRId64, range.lower) : "?";
  }
  message = message_of_words(message, words, numbers.count);
  if (p->status) fails = hlo_and(p->b, fails, hlo_eq(p->b, p->status, zero_of(p, HLO_S32)));
  p->status = status_if(p, fails, ++p->job->last_status,
                        arena_printf(scratch(), "%s: %s", op_description(op), message));
}

hlo_op *checked_as_size(padder *p, const hlo_op *op, hlo_op *size, int64_t dimension,
                        int64_t bound) {
  hlo_op *numbers[] = {as_index(p->b, size, HLO_S64), hlo_constant_int(p->b, HLO_S64, bound),
                       s32_constant(p->b, dimension)};
  add_check(p, op, hlo_gt(p->b, numbers[0], numbers[1]),
            "size {0} of dimension {2} is above its bound {1}",
            (op_vector){numbers, COUNT_OF(numbers), COUNT_OF(numbers)});
  return as_size(p, size, bound);
}

hlo_op *status_with_arguments(padder *p, hlo_op *is_refused) {
  if (!shape_element_count(is_refused->shape)) return status_of(p);
  return status_if(p, any_of(p, is_refused), ARGUMENT_STATUS,
                   "a size of an argument is not one that its parameter allows");
}

const char *hlo_status_message(const hlo_module *module, int32_t status) {
  char start[sizeof "status -2147483648: "];
  size_t length = (size_t)snprintf(start, sizeof start, MESSAGE_START, (int64_t)status);
  for (size_t c = 0; module && c < module->computation_count; c++) {
    const hlo_computation *computation = module->computations[c];
    for (size_t i = 0; i < computation->op_count; i++) {
      const op_source *source = computation->ops[i]->source;
      if (source && source->name && strncmp(source->name, start, length) == 0)
        return source->name + length;
    }
  }
  return NULL;
}
