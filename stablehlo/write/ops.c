/* Picks how each op is written. Most are just as the table of forms has them. */
#include "builder/transforms/flat/flat.h"
#include "stablehlo/mlir/mlir.h"
#include "stablehlo/signature.h"
#include "stablehlo/write/writer.h"

#include <stdlib.h>
#include <string.h>

void refuse_dynamic(const hlo_op *op) {
  fail_at(op, HLO_UNSUPPORTED,
          "its size varies, and StableHLO is written only for static modules; lower this one to "
          "static shapes with `dynhlo pad`, or write HLO text (.hlo) or a proto (.pb)");
}

static value_list write_plain(const written_op *at) {
  statement op = statement_of(at);
  return write_statement(at->writer, &op);
}

static value_list write_function(const written_op *at) {
  static const char *const names[OPCODE_COUNT] = {
#define SCALAR_OP(id, name, arity, kinds, flags, rule, function, mlir_name, ...)                   \
  [OP_##id] = mlir_name,
#include "hlo/ops.def"
  };
  static const bool is_chlo[OPCODE_COUNT] = {
      [OP_ACOS] = true,  [OP_ACOSH] = true, [OP_ASIN] = true, [OP_ASINH] = true, [OP_ATAN] = true,
      [OP_ATANH] = true, [OP_COSH] = true,  [OP_ERF] = true,  [OP_MULHI] = true, [OP_SINH] = true};
  opcode code = at->op->opcode;
  if (!names[code]) return write_plain(at);
  statement op = statement_of(at);
  op.name = arena_printf(scratch(), "%s.%s", is_chlo[code] ? "chlo" : "stablehlo", names[code]);
  return write_statement(at->writer, &op);
}

static value_list write_first_operand(const written_op *at) { return at->in[0]; }

static value_list write_element(const written_op *at) {
  const hlo_shape *tuple = operand_shape(at->op, 0);
  size_t index = (size_t)at->op->tuple_index, first = 0;
  if (tuple->depth == 1) return value_range(at->in[0], index, 1);
  for (size_t i = 0; i < index; i++) first += count_leaves(tuple->elements[i]);
  return value_range(at->in[0], first, count_leaves(at->op->shape));
}

static value_list write_literal(const written_op *at) {
  return write_constant(at->writer, at->op, at->op->literal, at->op->shape);
}

static value_list write_dimension_size(const written_op *at) {
  scalar size = {.s = operand_shape(at->op, 0)->dims[at->op->dimensions.at[0]]};
  return write_constant(at->writer, at->op, literal_scalar(at->op->shape->type, size),
                        at->op->shape);
}

/* An op that sets sizes makes them vary even where its shape does not say so. */
static value_list write_resizing(const written_op *at) {
  const hlo_op *op = at->op;
  bool sets_one = op->opcode == OP_SET_DIMENSION_SIZE;
  for (size_t i = 1; i < op->operand_count; i++) {
    int64_t bound = op->shape->dims[sets_one ? op->dimensions.at[0] : (int64_t)i - 1];
    if (!is_full_size(at->writer->builder, op->operands[i], bound)) refuse_dynamic(op);
  }
  if (sets_one) return at->in[0];
  statement reshape = start_statement(op, "stablehlo.reshape", at->in[0], leaf_types(op->shape));
  reshape.is_annotated = true;
  return write_statement(at->writer, &reshape);
}

static value_list write_barrier(const written_op *at) {
  value_list values = all_operands(at);
  if (!values.count) return values;
  statement op =
      start_statement(at->op, "stablehlo.optimization_barrier", values, types_of(values));
  op.is_annotated = at->op->opcode == OP_OPT_BARRIER;
  return value_range(write_statement(at->writer, &op), 0, at->in[0].count);
}

static const char *frontend_attribute(const hlo_op *op, const char *key) {
  string_pairs pairs = annotations_of(op)->frontend_attributes;
  for (size_t i = pairs.count; i-- > 0;)
    if (pairs.at[i].key && !strcmp(pairs.at[i].key, key)) return pairs.at[i].value;
  return NULL;
}

/* HLO keeps a composite's name, version and attributes among the call's frontend attributes. */
static bool make_composite(statement *call) {
  const char *name = frontend_attribute(call->origin, "composite.name");
  const char *version = frontend_attribute(call->origin, "composite.version");
  const char *attributes = frontend_attribute(call->origin, "composite.attributes");
  if (!annotations_of(call->origin)->is_composite || !name || !strchr(name, '.')) return false;
  call->name = "stablehlo.composite";
  write_string(add_key(&call->attributes, "name"), name);
  long number = version ? strtol(version, NULL, 10) : 0;
  if (number > 0 && number <= INT32_MAX)
    text_printf(add_key(&call->attributes, "version"), "%ld : i32", number);
  if (attributes && mlir_is_dictionary((byte_string){attributes, strlen(attributes)}))
    text_add(add_key(&call->attributes, "composite_attributes"), attributes);
  return true;
}

static value_list write_call(const written_op *at) {
  statement call = statement_of(at);
  call.name = "func.call";
  call.regions.count = 0;
  const char *key = make_composite(&call) ? "decomposition" : "callee";
  text_add(add_key(&call.attributes, key), symbol_of(at->writer, at->op->callees[0]));
  return write_statement(at->writer, &call);
}

static value_list write_conditional(const written_op *at) {
  statement op = statement_of(at);
  op.name = operand_shape(at->op, 0)->type == HLO_PRED ? "stablehlo.if" : "stablehlo.case";
  op.operands = at->in[0];
  for (size_t i = 0; i < op.regions.count; i++) op.regions.at[i].outer = &at->in[1 + i];
  return write_statement(at->writer, &op);
}

static value_list write_compare(const written_op *at) {
  statement op = statement_of(at);
  if (compare_orders_nans(at->op))
    text_printf(add_key(&op.attributes, "compare_type"), "#stablehlo<comparison_type %s>",
                attribute_table[ATTRIBUTE_ORDER].words[at->op->compare.order]);
  return write_statement(at->writer, &op);
}

/* HLO's map may leave out its dimensions, or give them in any order. */
static value_list write_map(const written_op *at) {
  hlo_op map = *at->op;
  map.dimensions = dimensions_in(first_dimensions(map.shape->rank));
  statement op = statement_of(&(written_op){at->writer, &map, at->in});
  op.origin = at->op;
  return write_statement(at->writer, &op);
}

static void write_labels(text *out, int64_t first, const char *letters, int_list spatial) {
  for (int64_t d = 0; d < (int64_t)spatial.count + 2; d++) {
    int place = int_list_find(spatial, d);
    text_add(out, d ? ", " : "[");
    if (place < 0)
      text_add_char(out, letters[d != first]);
    else
      text_printf(out, "%d", place);
  }
  text_add_char(out, ']');
}

static value_list write_convolution(const written_op *at) {
  const convolution_labels *labels = at->op->labels;
  statement op = statement_of(at);
  text *out = add_key(&op.attributes, "dimension_numbers");
  text_add(out, "#stablehlo.conv<");
  write_labels(out, labels->input_batch, "bf", labels->input_spatial);
  text_add_char(out, 'x');
  write_labels(out, labels->kernel_input_feature, "io", labels->kernel_spatial);
  text_add(out, "->");
  write_labels(out, labels->output_batch, "bf", labels->output_spatial);
  text_add_char(out, '>');
  return write_statement(at->writer, &op);
}

static value_list write_select_and_scatter(const written_op *at) {
  for (size_t d = 0; d < at->op->window.count; d++)
    if (at->op->window.at[d].base_dilation != 1 || at->op->window.at[d].window_dilation != 1)
      fail_at(at->op, HLO_UNSUPPORTED, "StableHLO's select_and_scatter has no dilation");
  return write_plain(at);
}

static value_list write_rng(const written_op *at) {
  int_list dims = shape_dims(at->op->shape);
  hlo_shape vector = shape_array(HLO_S64, DIMS((int64_t)dims.count));
  const hlo_literal *sizes = literal_wrap(&vector, dims.at, NULL, NULL);
  statement op = statement_of(at);
  append_values(&op.operands, write_constant(at->writer, at->op, sizes, &sizes->shape));
  return write_statement(at->writer, &op);
}

/* HLO's op may give the bits alone. */
static value_list write_bit_generator(const written_op *at) {
  if (shape_is_tuple(at->op->shape)) return write_plain(at);
  statement op = statement_of(at);
  op.is_annotated = false;
  op.results = types_of(at->in[0]);
  PUSH(scratch(), op.results, at->op->shape);
  return value_range(write_statement(at->writer, &op), 1, 1);
}

typedef value_list op_writer(const written_op *at);

static op_writer *writer_of(const hlo_op *op) {
  static op_writer *const own[OPCODE_COUNT] = {[OP_ADD_DEPENDENCY] = write_barrier,
                                               [OP_AFTER_ALL] = write_transfer,
                                               [OP_ALL_GATHER_DONE] = write_transfer,
                                               [OP_ALL_REDUCE_DONE] = write_first_operand,
                                               [OP_ASYNC_DONE] = write_transfer,
                                               [OP_ASYNC_START] = write_transfer,
                                               [OP_ASYNC_UPDATE] = write_first_operand,
                                               [OP_CALL] = write_call,
                                               [OP_COLLECTIVE_PERMUTE_DONE] = write_transfer,
                                               [OP_COMPARE] = write_compare,
                                               [OP_CONDITIONAL] = write_conditional,
                                               [OP_CONSTANT] = write_literal,
                                               [OP_CONVOLUTION] = write_convolution,
                                               [OP_COPY] = write_first_operand,
                                               [OP_COPY_DONE] = write_transfer,
                                               [OP_COPY_START] = write_transfer,
                                               [OP_CUSTOM_CALL] = write_custom_call,
                                               [OP_DOMAIN] = write_first_operand,
                                               [OP_DYNAMIC_RESHAPE] = write_resizing,
                                               [OP_FUSION] = write_call,
                                               [OP_GET_DIMENSION_SIZE] = write_dimension_size,
                                               [OP_GET_TUPLE_ELEMENT] = write_element,
                                               [OP_INFEED] = write_transfer,
                                               [OP_MAP] = write_map,
                                               [OP_OPT_BARRIER] = write_barrier,
                                               [OP_OUTFEED] = write_transfer,
                                               [OP_RECV] = write_transfer,
                                               [OP_RECV_DONE] = write_transfer,
                                               [OP_RNG] = write_rng,
                                               [OP_RNG_BIT_GENERATOR] = write_bit_generator,
                                               [OP_SELECT_AND_SCATTER] = write_select_and_scatter,
                                               [OP_SEND] = write_transfer,
                                               [OP_SEND_DONE] = write_transfer,
                                               [OP_SET_DIMENSION_SIZE] = write_resizing,
                                               [OP_TUPLE] = all_operands};
  if (own[op->opcode]) return own[op->opcode];
  return op_row(op)->flags & COLLECTIVE ? write_collective : write_function;
}

value_list write_op(const written_op *at) {
  writer *w = at->writer;
  const hlo_op *op = at->op;
  if (shape_has_dynamic(op->shape)) refuse_dynamic(op);
  const hlo_computation *expansion = expansion_of(w, op);
  w->annotated = NULL;
  value_list value = expansion ? write_ops(w, expansion, all_operands(at)) : writer_of(op)(at);

  /* An array that has no statement of its own gets one for its sharding. */
  const sharding *split = annotations_of(op)->sharding;
  if (!split || w->annotated == op || !shape_is_array(op->shape)) return value;
  statement mark = start_statement(op, "stablehlo.custom_call", value, types_of(value));
  write_string(add_key(&mark.attributes, "call_target_name"), "Sharding");
  add_sharding(&mark.attributes, split, 1);
  return write_statement(w, &mark);
}
