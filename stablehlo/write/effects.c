/* Tokens, feeds, collectives and asynchronous pairs. A pair's work is all done at its start. */
#include "stablehlo/signature.h"
#include "stablehlo/write/writer.h"

#include <inttypes.h>

enum { DEVICE_TO_DEVICE = 1, DEVICE_TO_HOST, HOST_TO_DEVICE };

static const hlo_shape token = {.type = HLO_TOKEN};

static void add_channel(statement *op, int kind) {
  text_printf(add_key(&op->attributes, "channel_handle"),
              "#stablehlo.channel_handle<handle = %" PRId64 ", type = %d>",
              op->origin->collective.channel_id, kind);
}

/* Shorter groups are filled with -1. */
static void write_groups(text *out, int_lists groups, size_t width) {
  for (size_t g = 0; g < groups.count; g++)
    if (groups.at[g].count > width) width = groups.at[g].count;
  hlo_shape shape = shape_array(HLO_S64, DIMS((int64_t)groups.count, (int64_t)width));
  hlo_literal *table = literal_new(&shape);
  int64_t *ids = table->data;
  for (size_t g = 0; g < groups.count; g++)
    for (size_t i = 0; i < width; i++) *ids++ = i < groups.at[g].count ? groups.at[g].at[i] : -1;
  write_elements(out, table, &shape);
}

/* The value of a start: these two, where they fit, and then zeros for its contexts. */
static value_list with_contexts(const written_op *at, value_list first, value_list second) {
  const hlo_shape *shape = at->op->shape;
  value_list whole = {0};
  for (size_t i = 0; i < shape->count; i++) {
    value_list given = i == 0 ? first : i == 1 ? second : (value_list){0};
    type_list types = leaf_types(shape->elements[i]);
    bool fits = given.count == types.count;
    for (size_t k = 0; fits && k < types.count; k++)
      fits = shape_compatible(given.at[k].type, types.at[k]);
    if (!fits)
      given =
          write_constant(at->writer, at->op, literal_zeros(shape->elements[i]), shape->elements[i]);
    append_values(&whole, given);
  }
  return whole;
}

/* As JAX writes it. */
static value_list write_ragged_exchange(const written_op *at) {
  statement op = statement_of(at);
  op.name = "stablehlo.custom_call";
  text_add(&op.attributes, "call_target_name = \"ragged_all_to_all\", api_version = 4 : i32, "
                           "backend_config = {replica_groups = ");
  write_groups(&op.attributes, at->op->collective.groups, 0);
  if (at->op->collective.channel_id)
    text_printf(&op.attributes, ", channel_id = %" PRId64 " : i64", at->op->collective.channel_id);
  text_add_char(&op.attributes, '}');
  return write_statement(at->writer, &op);
}

/* StableHLO's all-to-all must list its devices. */
static void add_parts(const writer *w, statement *exchange, hlo_op *op) {
  int_lists *groups = &op->collective.groups;
  if (!groups->count) {
    int64_t count =
        device_count(w->module, op->collective.channel_id ? "num_partitions" : "replica_count");
    int64_t *ids = NEW_ARRAY(scratch(), int64_t, count);
    for (int64_t i = 0; i < count; i++) ids[i] = i;
    int_list all = {ids, (size_t)count};
    *groups = (int_lists){arena_copy(scratch(), &all, 1, sizeof all), 1};
  }
  text_printf(&exchange->attributes,
              ", concat_dimension = %" PRId64 " : i64, split_count = %zu : i64",
              op->dimensions.at[0], groups->at[0].count);
}

/* Not every collective of StableHLO takes several operands, and not in every version. */
static value_list write_synchronous(const written_op *at, opcode code, const hlo_shape *result) {
  hlo_op plain = *at->op;
  plain.opcode = code;
  plain.shape = result;
  statement op = statement_of(&(written_op){at->writer, &plain, at->in});
  op.origin = at->op;
  op.is_annotated = result == at->op->shape;
  bool permutes = code == OP_COLLECTIVE_PERMUTE;
  bool has_roots = plain.collective.has_dynamic_root;
  if (op.operands.count - has_roots != op.results.count)
    fail_at(at->op, HLO_UNSUPPORTED, "StableHLO has no collective that works in place");
  if (code == OP_ALL_TO_ALL) add_parts(at->writer, &op, &plain);
  write_groups(add_key(&op.attributes, permutes ? "source_target_pairs" : "replica_groups"),
               plain.collective.groups, permutes ? 2 : 0);
  if (plain.collective.channel_id) add_channel(&op, DEVICE_TO_DEVICE);
  if (has_roots || (!permutes && code != OP_REDUCE_SCATTER && code != OP_COLLECTIVE_BROADCAST))
    return write_statement(at->writer, &op);

  value_list results = {0};
  for (size_t i = 0; i < op.operands.count; i++) {
    statement one = op;
    one.operands = value_range(op.operands, i, 1);
    one.results = leaf_types(op.results.at[i]);
    append_values(&results, write_statement(at->writer, &one));
  }
  return results;
}

value_list write_collective(const written_op *at) {
  const hlo_op *op = at->op;
  switch (op->opcode) {
  case OP_RAGGED_ALL_TO_ALL: return write_ragged_exchange(at);
  case OP_ALL_REDUCE_START: return write_synchronous(at, OP_ALL_REDUCE, op->shape);
  case OP_ALL_GATHER_START:
  case OP_COLLECTIVE_PERMUTE_START: {
    opcode code = op->opcode == OP_ALL_GATHER_START ? OP_ALL_GATHER : OP_COLLECTIVE_PERMUTE;
    return with_contexts(at, all_operands(at), write_synchronous(at, code, op->shape->elements[1]));
  }
  default: return write_synchronous(at, op->opcode, op->shape);
  }
}

static value_list write_after_all(const written_op *at) {
  statement op = statement_of(at);
  value_list given = op.operands;
  op.name = "stablehlo.after_all";
  op.operands = (value_list){0};
  for (size_t i = 0; i < given.count; i++)
    if (given.at[i].type->type == HLO_TOKEN) PUSH(scratch(), op.operands, given.at[i]);
  return write_statement(at->writer, &op);
}

static value_list write_feed(const written_op *at) {
  bool is_input = at->op->opcode == OP_INFEED;
  statement op = statement_of(at);
  op.name = is_input ? "stablehlo.infeed" : "stablehlo.outfeed";
  write_quoted(add_key(&op.attributes, is_input ? "infeed_config" : "outfeed_config"),
               annotations_of(at->op)->feed_config);
  return write_statement(at->writer, &op);
}

/* Both send and recv give their values, a context and a token. */
static value_list write_message(const written_op *at) {
  bool sends = at->op->opcode == OP_SEND;
  statement op = statement_of(at);
  op.results = sends ? (type_list){0} : leaf_types(at->op->shape->elements[0]);
  PUSH(scratch(), op.results, &token);
  add_channel(&op, !at->op->collective.is_host_transfer ? DEVICE_TO_DEVICE
                   : sends                              ? DEVICE_TO_HOST
                                                        : HOST_TO_DEVICE);
  value_list results = write_statement(at->writer, &op), whole = {0};
  append_values(&whole, sends ? at->in[0] : value_range(results, 0, results.count - 1));
  const hlo_shape *context = at->op->shape->elements[1];
  append_values(&whole, write_constant(at->writer, at->op, literal_zeros(context), context));
  append_values(&whole, value_range(results, results.count - 1, 1));
  return whole;
}

/* The values that were received, if any, and the token. */
static value_list write_message_done(const written_op *at) {
  value_list started = at->in[0];
  if (!started.count || started.at[started.count - 1].type->type != HLO_TOKEN)
    fail_at(at->op, HLO_INVALID, "its operand must end with a token");
  value_list done = value_range(started, 0, count_leaves(at->op->shape) - 1);
  append_values(&done, value_range(started, started.count - 1, 1));
  return done;
}

static value_list write_async_call(const written_op *at) {
  const hlo_computation *callee = at->op->callees[0];
  statement call =
      start_statement(at->op, "func.call", all_operands(at), leaf_types(callee->root->shape));
  text_add(add_key(&call.attributes, "callee"), symbol_of(at->writer, callee));
  return with_contexts(at, call.operands, write_statement(at->writer, &call));
}

value_list write_transfer(const written_op *at) {
  switch (at->op->opcode) {
  case OP_AFTER_ALL: return write_after_all(at);
  case OP_INFEED:
  case OP_OUTFEED: return write_feed(at);
  case OP_RECV:
  case OP_SEND: return write_message(at);
  case OP_RECV_DONE:
  case OP_SEND_DONE: return write_message_done(at);
  case OP_ASYNC_START: return write_async_call(at);
  case OP_COPY_START: return with_contexts(at, at->in[0], at->in[0]);
  default:
    return value_range(at->in[0], count_leaves(operand_shape(at->op, 0)->elements[0]),
                       count_leaves(at->op->shape));
  }
}
