/* Shape rules of tokens, feeds, random numbers, asynchronous pairs and collectives. */
#include "hlo/rules/rules.h"

static const hlo_shape token = {.type = HLO_TOKEN}, context = {.type = HLO_U32};

static void check_token(const shape_query *q, size_t operand) {
  CHECK(q, operand_shape(q->op, operand)->type == HLO_TOKEN, "operand %zu must be a token",
        operand);
}

/* Element `index` of what must be a tuple. */
static const hlo_shape *element_of(const shape_query *q, const hlo_shape *tuple, size_t index) {
  CHECK(q, index < tuple->count, "%s must be a tuple of at least %zu elements", shape_string(tuple),
        index + 1);
  return tuple->elements[index];
}

static void check_started_by(const shape_query *q, opcode start) {
  opcode source = q->op->operands[0]->opcode;
  /* A pair that spans loop iterations passes its state through parameters and tuples. */
  bool passed = source == OP_PARAMETER || source == OP_GET_TUPLE_ELEMENT || source == OP_COPY ||
                (start == OP_ASYNC_START && source == OP_ASYNC_UPDATE);
  CHECK(q, source == start || passed, "its operand must be a %s", op_table[start].name);
}

void after_all_rule(shape_query *q) { q->whole = &token; }

void infeed_rule(shape_query *q) {
  check_token(q, 0);
  result_tuple(q, (hlo_shape[]){*element_of(q, declared_result(q), 0), token}, 2);
}

void outfeed_rule(shape_query *q) {
  check_token(q, 1);
  q->whole = &token;
}

void send_rule(shape_query *q) {
  check_token(q, 1);
  result_tuple(q, (hlo_shape[]){*operand_shape(q->op, 0), context, token}, 3);
}

void send_done_rule(shape_query *q) {
  check_started_by(q, OP_SEND);
  q->whole = &token;
}

void recv_rule(shape_query *q) {
  check_token(q, 0);
  result_tuple(q, (hlo_shape[]){*element_of(q, declared_result(q), 0), context, token}, 3);
}

void recv_done_rule(shape_query *q) {
  check_started_by(q, OP_RECV);
  result_tuple(q, (hlo_shape[]){*element_of(q, operand_shape(q->op, 0), 0), token}, 2);
}

void rng_rule(shape_query *q) {
  int64_t distribution = q->op->distribution;
  result_full(q, declared_array(q));
  check_scalar(q, 0, q->out->type);
  check_scalar(q, 1, q->out->type);
  CHECK(q,
        distribution == DISTRIBUTION_UNIFORM ||
            (distribution == DISTRIBUTION_NORMAL && type_is(q->out->type, KIND_FLOAT)),
        "its distribution is not defined on %s", type_name(q->out->type));
}

void rng_bit_generator_rule(shape_query *q) {
  const hlo_shape *declared = declared_result(q);
  CHECK(q, q->op->generator >= GENERATOR_DEFAULT && q->op->generator <= GENERATOR_PHILOX,
        "its algorithm is unknown");
  const hlo_shape *bits = shape_is_tuple(declared) ? element_of(q, declared, 1) : declared;
  CHECK(q, type_is(bits->type, KINDS_INTEGER | KIND_FLOAT), "it cannot make %s",
        shape_string(bits));
  result_full(q, bits);
  for (int d = 0; d < input(q, 0)->rank; d++) read_whole(q, 0, d);
  result_tuple(q, (hlo_shape[]){read_shape(q, 0), *q->out}, 2);
}

void rng_state_rule(shape_query *q) { *q->out = shape_array(HLO_U64, (int64_t[]){2}, 1); }

void device_id_rule(shape_query *q) { q->whole = &context; }

void copy_start_rule(shape_query *q) {
  const hlo_shape *value = operand_shape(q->op, 0);
  result_tuple(q, (hlo_shape[]){*value, *value, context}, 3);
}

void async_start_rule(shape_query *q) {
  const hlo_shape *declared = declared_result(q);
  if (q->op->operand_count < q->op->callees[0]->parameter_count)
    fail_at(q->op, HLO_UNSUPPORTED, "it lacks operands, and an async-update cannot bind them late");
  tuple_rule(q);
  CHECK(q, shape_compatible(q->whole, element_of(q, declared, 0)),
        "its result must start with the tuple of its operands");
  check_callee(q, 0, q->whole->elements, q->whole->count, element_of(q, declared, 1));
  q->whole = declared;
}

void async_update_rule(shape_query *q) {
  check_started_by(q, OP_ASYNC_START);
  identity_rule(q);
}

void async_done_rule(shape_query *q) { q->whole = element_of(q, operand_shape(q->op, 0), 1); }

static bool differs_only_along(const hlo_shape *a, const hlo_shape *b, int_list dimensions) {
  hlo_shape resized = *a;
  if (dimensions.count && a->rank == b->rank)
    resized.dims[dimensions.at[0]] = b->dims[dimensions.at[0]];
  return shape_compatible(&resized, b);
}

/* The result has one array per operand. Gathers and scatters scale one dimension by the size of a
 * group, which the module need not state. */
static void check_collective(shape_query *q, const hlo_shape *result) {
  const hlo_op *op = q->op;
  bool resizes = op->opcode == OP_ALL_GATHER || op->opcode == OP_ALL_GATHER_START ||
                 op->opcode == OP_REDUCE_SCATTER;
  bool is_bare = op->operand_count == 1 && !shape_is_tuple(result);
  CHECK(q, is_bare || result->count == op->operand_count, "it must give one result per operand");
  for (size_t i = 0; i < op->operand_count; i++) {
    const hlo_shape *given = operand_shape(op, i), *got = is_bare ? result : result->elements[i];
    if (resizes || op->dimensions.count) sole_dimension(q, given->rank);
    CHECK(q, differs_only_along(given, got, resizes ? op->dimensions : (int_list){0}),
          "operand %zu does not fit the result %s", i, shape_string(got));
  }
}

/* With offsets among its operands, a permute writes into its second operand. */
static bool permutes_in_place(const hlo_op *op, const hlo_shape *result) {
  return (op->opcode == OP_COLLECTIVE_PERMUTE || op->opcode == OP_COLLECTIVE_PERMUTE_START) &&
         op->operand_count == 4 && shape_compatible(operand_shape(op, 1), result);
}

/* The result is that of the op without its last operand. */
static void dynamic_root_rule(shape_query *q) {
  const hlo_op *op = q->op;
  CHECK(q, op->operand_count > 1, "it needs data, and then their roots");
  hlo_op data = *op;
  data.collective.has_dynamic_root = false;
  hlo_shape roots = shape_array(HLO_S32, &(int64_t){(int64_t)--data.operand_count}, 1);
  CHECK(q, shape_compatible(operand_shape(op, data.operand_count), &roots),
        "its last operand, the roots, must be %s", shape_string(&roots));
  q->whole = shape_infer(q->memory, &data);
}

void collective_rule(shape_query *q) {
  if (q->op->collective.has_dynamic_root) {
    dynamic_root_rule(q);
    return;
  }
  CHECK(q, q->op->operand_count > 0, "it needs an operand");
  if (q->op->operand_count == 1)
    identity_rule(q);
  else
    tuple_rule(q);
  if (q->op->shape && !shape_compatible(q->whole, q->op->shape)) q->whole = q->op->shape;
  if (!permutes_in_place(q->op, q->whole)) check_collective(q, q->whole);
}

void collective_start_rule(shape_query *q) {
  const hlo_shape *result = element_of(q, declared_result(q), 1);
  CHECK(q, q->op->operand_count > 0, "it needs an operand");
  if (!permutes_in_place(q->op, result)) check_collective(q, result);
  declared_rule(q);
}

void ragged_all_to_all_rule(shape_query *q) {
  const hlo_shape *input = operand_shape(q->op, 0), *output = operand_shape(q->op, 1);
  CHECK(q, input->rank >= 1 && differs_only_along(input, output, INTS(0)),
        "its input and output may differ only in their first dimension");
  for (size_t i = 2; i < q->op->operand_count; i++) {
    const hlo_shape *offsets = operand_shape(q->op, i);
    CHECK(q,
          type_is(offsets->type, KINDS_INTEGER) && offsets->rank >= 1 &&
              int_list_equal(shape_dims(offsets), shape_dims(operand_shape(q->op, 2))),
          "its offsets and sizes must be integer arrays of one shape");
  }
  q->whole = output;
}
