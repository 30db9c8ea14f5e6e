/* Ops that involve the host, other devices or other threads, as they behave on a lone device. */
#include "hlo/turned.h"
#include "interp/reference/static_ops.h"

#include <inttypes.h>

static bool names_another_device(int_lists groups) {
  for (size_t g = 0; g < groups.count; g++)
    for (size_t i = 0; i < groups.at[g].count; i++)
      if (groups.at[g].at[i] != 0) return true;
  return false;
}

static bool is_start(const hlo_op *op) {
  return op->opcode == OP_ALL_GATHER_START || op->opcode == OP_COLLECTIVE_PERMUTE_START;
}

static size_t data_count(const hlo_op *op) {
  return op->operand_count - op->collective.has_dynamic_root;
}

/* What a collective gives, which an asynchronous start keeps beside its operands. */
static const hlo_shape *exchanged_shape(const hlo_op *op) {
  return is_start(op) ? op->shape->elements[1] : op->shape;
}

/* Where no groups are written, only shapes tell that there are several devices. */
static bool keeps_shapes(const hlo_op *op) {
  const hlo_shape *result = exchanged_shape(op);
  if (data_count(op) == 1 && shape_compatible(result, operand_shape(op, 0))) return true;
  if (!shape_is_tuple(result) || result->count != data_count(op)) return false;
  for (size_t i = 0; i < result->count; i++)
    if (!shape_compatible(result->elements[i], operand_shape(op, i))) return false;
  return true;
}

static bool needs_other_devices(const hlo_op *op, bool has_peers) {
  if (op->opcode == OP_SEND || op->opcode == OP_RECV) return !op->collective.is_host_transfer;
  if (!(op_row(op)->flags & COLLECTIVE)) return false;
  int_lists groups = op->collective.groups;
  if (names_another_device(groups) || (has_peers && groups.count == 0)) return true;
  return op->opcode != OP_RAGGED_ALL_TO_ALL && !keeps_shapes(op);
}

void require_one_device(const hlo_op *op, bool has_peers) {
  if (needs_other_devices(op, has_peers))
    fail_at(op, HLO_UNSUPPORTED,
            "it needs several devices, and dynhlo runs on one; the module can still be converted "
            "and handed to XLA");
}

/* A tuple of the declared shape that starts with `leading`; the rest are contexts and tokens. */
static hlo_literal *with_context(const hlo_shape *declared, hlo_literal *const *leading,
                                 size_t count) {
  hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, declared->count);
  for (size_t i = 0; i < declared->count; i++)
    elements[i] = i < count && shape_within(&leading[i]->shape, declared->elements[i])
                      ? leading[i]
                      : literal_zeros(declared->elements[i]);
  return literal_tuple(elements, declared->count);
}

/* The operands as `declared` holds them: a lone one as it is, or all in a tuple. */
static hlo_literal *bundled(const hlo_op *op, hlo_literal *const *operands,
                            const hlo_shape *declared) {
  bool is_alone = data_count(op) == 1 && shape_compatible(declared, operand_shape(op, 0));
  return is_alone ? operands[0] : literal_tuple(operands, data_count(op));
}

static void check_roots(const hlo_op *op, const hlo_literal *roots) {
  for (int64_t i = 0; i < shape_element_count(&roots->shape); i++)
    if (index_at(roots, i) != 0)
      fail_at(op, HLO_RUN_FAILED, "the root %" PRId64 " is not in its group, which has one device",
              index_at(roots, i));
}

static hlo_literal *collective(const hlo_op *op, hlo_literal *const *operands) {
  if (op->collective.has_dynamic_root) check_roots(op, operands[data_count(op)]);
  hlo_literal *value = bundled(op, operands, exchanged_shape(op));
  bool is_permute =
      op->opcode == OP_COLLECTIVE_PERMUTE || op->opcode == OP_COLLECTIVE_PERMUTE_START;
  if (is_permute && op->collective.groups.count == 0) value = literal_zeros(&value->shape);
  if (!is_start(op)) return value;
  hlo_literal *sent = bundled(op, operands, op->shape->elements[0]);
  return with_context(op->shape, (hlo_literal *[]){sent, value}, 2);
}

/* Operands: input, output, input offsets, send sizes, output offsets, receive sizes. */
static hlo_literal *ragged_all_to_all(run_context *run, const hlo_op *op,
                                      hlo_literal *const *operands) {
  const hlo_literal *input = operands[0];
  hlo_literal *output = array_writable(run, operands[1]);
  hlo_shape rows = input->shape;
  for (int d = 1; d < rows.rank; d++) rows.dims[d] = lesser(rows.dims[d], output->shape.dims[d]);
  int64_t count = INT64_MAX;
  for (int i = 2; i <= 4; i++) count = lesser(count, shape_element_count(&operands[i]->shape));
  placement from = row_major(&input->shape), to = row_major(&output->shape);
  for (int64_t i = 0; i < count; i++) {
    int64_t source = index_at(operands[2], i), size = index_at(operands[3], i);
    int64_t target = index_at(operands[4], i);
    if (source < 0 || size < 0 || target < 0 || size > input->shape.dims[0] - source ||
        size > output->shape.dims[0] - target)
      fail_at(op, HLO_RUN_FAILED,
              "%" PRId64 " rows from row %" PRId64 " to row %" PRId64 " are out of range", size,
              source, target);
    rows.dims[0] = size;
    from.start = source * from.strides[0];
    to.start = target * to.strides[0];
    array_copy_box(run, &rows, output, &to, input, &from);
  }
  return output;
}

static hlo_literal *async_start(interpreter *self, const hlo_op *op, hlo_literal **operands) {
  hlo_literal *given = bundled(op, operands, op->shape->elements[0]);
  literal_hold(scratch(), given);
  hlo_literal *value = interpret_computation(self, op->callees[0], operands);
  return with_context(op->shape, (hlo_literal *[]){given, value}, 2);
}

static hlo_literal *from_host(interpreter *self, const hlo_op *op) {
  const hlo_run_options *options = &self->run->options;
  if (!options->infeed) fail_at(op, HLO_RUN_FAILED, "the run's options have no infeed callback");
  const hlo_shape *declared = op->shape->elements[0];
  hlo_literal **value = slots_new(1);
  interpreter_pass_on(self, options->infeed(options->context, op, declared, value));
  if (!*value || !shape_within(&(*value)->shape, declared) ||
      !fills_static_dimensions(&(*value)->shape, declared))
    fail_at(op, HLO_RUN_FAILED, "the infeed callback gave %s where %s is declared",
            *value ? shape_string(&(*value)->shape) : "nothing", shape_string(declared));
  return with_context(op->shape, (hlo_literal *[]){literal_in_order(*value)}, 1);
}

static void to_host(interpreter *self, const hlo_op *op, hlo_literal *value) {
  const hlo_run_options *options = &self->run->options;
  if (!options->outfeed) fail_at(op, HLO_RUN_FAILED, "the run's options have no outfeed callback");
  interpreter_pass_on(self, options->outfeed(options->context, op, value));
}

hlo_literal *interpret_transfer(interpreter *self, const hlo_op *op, hlo_literal **operands) {
  require_one_device(op, false);
  switch (op->opcode) {
  case OP_AFTER_ALL:
  case OP_PARTITION_ID:
  case OP_REPLICA_ID:
  case OP_SEND_DONE: return literal_zeros(op->shape);
  case OP_RNG_GET_AND_UPDATE_STATE: return rng_state_advanced(self->run, op);
  case OP_INFEED:
  case OP_RECV: return from_host(self, op);
  case OP_RECV_DONE: return with_context(op->shape, operands[0]->elements, 1);
  case OP_OUTFEED: to_host(self, op, operands[0]); return literal_zeros(op->shape);
  case OP_SEND: to_host(self, op, operands[0]); return with_context(op->shape, operands, 1);
  case OP_COPY_START:
    return with_context(op->shape, (hlo_literal *[]){operands[0], operands[0]}, 2);
  case OP_ASYNC_START: return async_start(self, op, operands);
  case OP_ASYNC_UPDATE:
  case OP_ALL_REDUCE_DONE: return operands[0];
  case OP_ALL_GATHER_DONE:
  case OP_ASYNC_DONE:
  case OP_COLLECTIVE_PERMUTE_DONE:
  case OP_COPY_DONE: return operands[0]->elements[1];
  case OP_RAGGED_ALL_TO_ALL: return ragged_all_to_all(self->run, op, operands);
  default: return collective(op, operands);
  }
}
