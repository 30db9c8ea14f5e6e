/* Custom-calls. A target sees its tuples and layouts, so here they are kept. */
#include "hlo/conventions.h"
#include "hlo/text/syntax.h"
#include "stablehlo/mlir/mlir.h"
#include "stablehlo/write/writer.h"

#include <inttypes.h>
#include <string.h>

static type_list only_type(const hlo_shape *shape) {
  type_list types = {0};
  PUSH(scratch(), types, shape);
  return types;
}

/* Takes values from `*leaves`, and makes one of them. */
static value_list write_tuple(const written_op *at, const hlo_shape *shape, value_list *leaves) {
  if (!shape_is_tuple(shape)) {
    value_list first = value_range(*leaves, 0, 1);
    *leaves = value_range(*leaves, 1, leaves->count - 1);
    return first;
  }
  statement tuple = start_statement(at->op, "stablehlo.tuple", (value_list){0}, only_type(shape));
  for (size_t i = 0; i < shape->count; i++)
    append_values(&tuple.operands, write_tuple(at, shape->elements[i], leaves));
  return write_statement(at->writer, &tuple);
}

static void write_leaves(const written_op *at, value_list value, value_list *leaves) {
  const hlo_shape *shape = value.at->type;
  if (!shape_is_tuple(shape)) append_values(leaves, value);
  for (size_t i = 0; i < shape->count; i++) {
    statement element = start_statement(at->op, "stablehlo.get_tuple_element", value,
                                        only_type(shape->elements[i]));
    text_printf(add_key(&element.attributes, "index"), "%zu : i32", i);
    write_leaves(at, write_statement(at->writer, &element), leaves);
  }
}

static void add_layouts(text *out, const char *key, const hlo_shape *const *shapes, size_t count) {
  text_add_char(add_key(out, key), '[');
  for (size_t i = 0; i < count; i++) {
    int rank = shapes[i]->rank;
    text_printf(out, "%sdense<%s", i ? ", " : "", rank ? "[" : "");
    if (rank) write_integers(out, shapes[i]->layout->minor_to_major);
    text_printf(out, "%s> : tensor<%dxindex>", rank ? "]" : "", rank);
  }
  text_add_char(out, ']');
}

static void add_all_layouts(statement *call, const hlo_op *op) {
  const op_annotations *notes = annotations_of(op);
  if (!notes->constrain_layout) return;
  type_list results = leaf_types(op->shape);
  bool has_tuples = op->shape->depth > 1;
  for (size_t i = 0; i < op->operand_count; i++) has_tuples |= shape_is_tuple(operand_shape(op, i));
  if (has_tuples)
    fail_at(op, HLO_UNSUPPORTED, "StableHLO cannot give layouts to a custom-call's tuples");
  add_layouts(&call->attributes, "operand_layouts", notes->operand_layouts.at, op->operand_count);
  add_layouts(&call->attributes, "result_layouts", results.at, results.count);
}

static void add_aliases(text *out, buffer_aliases aliases) {
  if (!aliases.count) return;
  add_key(out, "output_operand_aliases");
  for (size_t i = 0; i < aliases.count; i++) {
    text_printf(out, "%s#stablehlo.output_operand_alias<output_tuple_indices = [", i ? ", " : "[");
    write_integers(out, aliases.at[i].output_index);
    text_printf(out, "], operand_index = %" PRId64 ", operand_tuple_indices = [",
                aliases.at[i].source);
    write_integers(out, aliases.at[i].source_index);
    text_add(out, "]>");
  }
  text_add_char(out, ']');
}

/* Only the typed API takes a dictionary. A built module does not say which API it means. */
static void add_config(text *out, const hlo_op *op) {
  byte_string config = op->custom.config;
  int64_t api = annotations_of(op)->api_version;
  bool is_dictionary = mlir_is_dictionary(config);
  if (is_dictionary && !op->annotations) api = API_VERSION_TYPED_FFI;
  if (api > API_VERSION_ORIGINAL)
    text_printf(add_key(out, "api_version"), "%" PRId64 " : i32", api);
  if (api == API_VERSION_TYPED_FFI) {
    if (config.size && !is_dictionary)
      fail_at(op, HLO_INVALID, "its API takes an MLIR dictionary as backend_config");
    add_key(out, "backend_config");
    text_append(out, config.size ? config.at : "{}", config.size ? config.size : 2);
  } else if (config.size) {
    bool is_message = op_target(op) == TARGET_SHAPE_ASSERTION;
    write_quoted(add_key(out, is_message ? "error_message" : "backend_config"), config);
  }
}

static void add_call_attributes(const written_op *at, statement *call) {
  hlo_op laid = *at->op, *op = &laid;
  inherit_convention(scratch(), op, at->op);
  text *out = &call->attributes;
  const hlo_literal *literal = op->custom.literal;
  if (op->window.count || op->labels || (literal && !shape_is_array(&literal->shape)))
    fail_at(op, HLO_UNSUPPORTED,
            "StableHLO's custom_call has no window, dim_labels or literal that is a tuple");
  write_string(add_key(out, "call_target_name"), op->custom.target);
  if (op->custom.has_side_effect) text_add(add_key(out, "has_side_effect"), "true");
  add_config(out, op);
  if (literal) write_elements(add_key(out, "mhlo.literal"), literal, &literal->shape);
  if (op->callee_count) add_key(out, "called_computations");
  for (size_t i = 0; i < op->callee_count; i++)
    text_printf(out, "%s%s", i ? ", " : "[", symbol_of(at->writer, op->callees[i]));
  if (op->callee_count) text_add_char(out, ']');
  add_all_layouts(call, op);
  add_aliases(out, annotations_of(op)->output_aliasing);
}

value_list write_custom_call(const written_op *at) {
  const hlo_op *op = at->op;
  const hlo_shape *shape = op->shape;
  bool is_spread = shape_is_tuple(shape) && shape->count != 1 && shape->depth <= 1;
  statement call = start_statement(op, "stablehlo.custom_call", (value_list){0},
                                   is_spread ? leaf_types(shape) : only_type(shape));
  call.is_annotated = true;
  for (size_t i = 0; i < op->operand_count; i++)
    append_values(&call.operands, write_tuple(at, operand_shape(op, i),
                                              &(value_list){at->in[i].at, at->in[i].count, 0}));
  add_call_attributes(at, &call);
  value_list results = write_statement(at->writer, &call), leaves = {0};
  if (is_spread) return results;
  write_leaves(at, results, &leaves);
  return leaves;
}
