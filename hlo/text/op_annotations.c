#include "hlo/text/syntax.h"

#include <inttypes.h>
#include <stddef.h>

/* Defines NAME_syntax from read_NAME and write_NAME. */
#define SYNTAX(name, is_given)                                                                     \
  static const value_syntax name##_syntax = {read_##name, write_##name, is_given}

/* Defines read_NAME and write_NAME for an int64_t that is written as one of the words. */
#define ENUMERATION(name, what, ...)                                                               \
  static const char *const name##_words[] = {__VA_ARGS__};                                         \
  static void read_##name(scanner *in, void *value) {                                              \
    *(int64_t *)value = scan_choice(in, what, name##_words, COUNT_OF(name##_words));               \
  }                                                                                                \
  static void write_##name(text *out, const void *value) {                                         \
    emit_choice(out, *(const int64_t *)value, name##_words, COUNT_OF(name##_words));               \
  }

/* metadata={op_name="add" source_line=3} */

static void read_ignored(scanner *in, void *value) { (void)value, scan_verbatim(in); }
static bool never(const void *value) { return (void)value, false; }
static const value_syntax ignored_syntax = {read_ignored, NULL, never};

#define METADATA(name, syntax)                                                                     \
  { #name, &syntax##_syntax, offsetof(op_metadata, name), NULL }
static const field_syntax metadata_fields[] = {METADATA(op_type, string),
                                               METADATA(op_name, string),
                                               METADATA(source_file, string),
                                               METADATA(source_line, int32),
                                               METADATA(source_end_line, int32),
                                               METADATA(source_column, int32),
                                               METADATA(source_end_column, int32),
                                               METADATA(profile_type, int_list),
                                               METADATA(deduplicated_name, string),
                                               METADATA(scheduling_name, string),
                                               METADATA(stack_frame_id, int32),
                                               METADATA(metadata_payload, bytes),
                                               {"preserve_layout", &ignored_syntax, 0, NULL},
                                               {0}};

static void read_metadata(scanner *in, void *value) { scan_fields(in, metadata_fields, value); }
static void write_metadata(text *out, const void *value) {
  emit_fields(out, metadata_fields, value, " ", false);
}
static bool has_metadata(const void *value) { return any_field_is_given(metadata_fields, value); }
const value_syntax metadata_syntax = {read_metadata, write_metadata, has_metadata};

/* frontend_attributes={a="text",b={"json":1}} */

static const char *scan_kept_key(scanner *in) {
  byte_string key = scan_key(in);
  return arena_string(in->memory, key.at, key.size);
}

static void read_frontend_attributes(scanner *in, void *value) {
  VECTOR(string_pair) pairs = {0};
  while (scan_item(in, "{}", pairs.count)) {
    const char *key = scan_kept_key(in), *place = scan_place(in);
    byte_string bytes = scan_bytes_or_dictionary(in);
    if (strlen(bytes.at) != bytes.size) scan_fail(in, place, "this value may not hold a NUL");
    PUSH(in->memory, pairs, (string_pair){key, bytes.at});
  }
  *(string_pairs *)value = (string_pairs){pairs.at, pairs.count};
}

static void write_frontend_attributes(text *out, const void *value) {
  const string_pairs *pairs = value;
  for (size_t i = 0; i < pairs->count; i++) {
    string_pair pair = pairs->at[i];
    text_printf(out, "%c%s=", i ? ',' : '{', readable_word(pair.key));
    emit_bytes_or_dictionary(out, (byte_string){pair.value, pair.value ? strlen(pair.value) : 0});
  }
  text_add_char(out, '}');
}

const value_syntax frontend_attributes_syntax = {read_frontend_attributes,
                                                 write_frontend_attributes, list_is_given};

/* statistics={visualizing_index=0,nans=0.5} */

static void read_statistics(scanner *in, void *value) {
  op_annotations *notes = value;
  VECTOR(statistic) list = {0};
  for (size_t i = 0; scan_item(in, "{}", i); i++) {
    statistic next = {.name = scan_kept_key(in)};
    if (i == 0) {
      notes->statistic_to_visualize = scan_integer(in);
    } else {
      double_syntax.read(in, &next.value);
      PUSH(in->memory, list, next);
    }
  }
  SET_LIST(notes->statistics, list);
}

static void write_statistics(text *out, const void *value) {
  const op_annotations *notes = value;
  text_printf(out, "{visualizing_index=%" PRId64, notes->statistic_to_visualize);
  for (size_t i = 0; i < notes->statistics.count; i++) {
    text_printf(out, ",%s=", readable_word(notes->statistics.at[i].name));
    double_syntax.write(out, &notes->statistics.at[i].value);
  }
  text_add_char(out, '}');
}

static bool has_statistics(const void *value) {
  return ((const op_annotations *)value)->statistics.count;
}
SYNTAX(statistics, has_statistics);

/* origin={({"a" {0}}, ({}, {"b"}))} */

typedef VECTOR(original_array) original_arrays;

static void scan_origin_tree(scanner *in, original_arrays *leaves, int64_t *position, int depth) {
  if (scan_peek(in) == '(') {
    check_room_for_tuple(depth);
    for (position[depth] = 0; scan_item(in, "()", (size_t)position[depth]); position[depth]++)
      scan_origin_tree(in, leaves, position, depth + 1);
    return;
  }
  original_array leaf = {.position = int_list_copy(in->memory, position, (size_t)depth)};
  scan_expect(in, '{');
  if (scan_peek(in) != '}') leaf.instruction = scan_string(in);
  if (scan_peek(in) == '{') leaf.shape_index = scan_integers(in, "{}");
  scan_expect(in, '}');
  PUSH(in->memory, *leaves, leaf);
}

static void read_origin(scanner *in, void *value) {
  original_value *origin = NEW(in->memory, original_value);
  original_arrays leaves = {0};
  int64_t position[MAX_TUPLE_DEPTH];
  scan_expect(in, '{');
  origin->is_synthetic_call = scan_accept_symbol(in, "[synthetic_call]");
  if (!origin->is_synthetic_call && scan_peek(in) != '}')
    scan_origin_tree(in, &leaves, position, 0);
  if (scan_accept(in, ',')) {
    scan_expect(in, '[');
    origin->call_hierarchy = scan_string(in);
    scan_expect(in, ']');
  }
  scan_expect(in, '}');
  SET_LIST(origin->leaves, leaves);
  *(const original_value **)value = origin;
}

static void emit_origin_leaf(text *out, const original_array *leaf) {
  text_add_char(out, '{');
  if (leaf->instruction) emit_string(out, leaf->instruction);
  if (leaf->instruction && leaf->shape_index.count) {
    text_add_char(out, ' ');
    emit_integers(out, "{}", leaf->shape_index);
  }
  text_add_char(out, '}');
}

/* Writes leaves, at least one, whose positions agree in their first `depth` numbers. */
static void emit_origin_tree(text *out, const original_array *leaves, size_t count, size_t depth) {
  enum { MOST_EMPTY_TUPLES = 1024 };
  if (leaves->position.count == depth) {
    if (count == 1) {
      emit_origin_leaf(out, leaves);
      return;
    }
    leaves++; /* XLA's protos also list each tuple, before what it holds. */
    count--;
  }
  for (int64_t element = 0; count; element++) {
    if (depth == MAX_TUPLE_DEPTH || leaves->position.count <= depth ||
        (uint64_t)leaves->position.at[depth] - (uint64_t)element > MOST_EMPTY_TUPLES)
      fail(HLO_INVALID, "the leaves of an original value do not form a tree");
    size_t within = 0;
    while (within < count && leaves[within].position.count > depth &&
           leaves[within].position.at[depth] == element)
      within++;
    text_add(out, element ? ", " : "(");
    if (within)
      emit_origin_tree(out, leaves, within, depth + 1);
    else
      text_add(out, "()");
    leaves += within;
    count -= within;
  }
  text_add_char(out, ')');
}

static void write_origin(text *out, const void *value) {
  const original_value *origin = *(const original_value *const *)value;
  text_add_char(out, '{');
  if (origin->is_synthetic_call || !origin->leaves.count)
    text_add(out, origin->is_synthetic_call ? "[synthetic_call]" : "()");
  else
    emit_origin_tree(out, origin->leaves.at, origin->leaves.count, 0);
  if (origin->call_hierarchy) {
    text_add(out, ",[");
    emit_string(out, origin->call_hierarchy);
    text_add_char(out, ']');
  }
  text_add_char(out, '}');
}
SYNTAX(origin, pointer_is_given);

/* Aliasing: {{0}: (1, {}, may-alias)} on a module, the same without kinds on an op, and without
 * outputs for donors. */

typedef enum alias_form { OF_OP, OF_MODULE, OF_DONOR } alias_form;

ENUMERATION(alias_kind, "a kind of alias", NULL, "may-alias", "must-alias")

static buffer_aliases scan_aliases(scanner *in, alias_form form) {
  VECTOR(buffer_alias) list = {0};
  while (scan_item(in, "{}", list.count)) {
    buffer_alias alias = {.kind = form == OF_MODULE ? ALIAS_MAY : 0};
    if (form != OF_DONOR) {
      alias.output_index = scan_integers(in, "{}");
      scan_expect(in, ':');
    }
    scan_expect(in, '(');
    alias.source = scan_integer(in);
    scan_expect(in, ',');
    alias.source_index = scan_integers(in, "{}");
    if (form == OF_MODULE && scan_accept(in, ',')) read_alias_kind(in, &alias.kind);
    scan_expect(in, ')');
    PUSH(in->memory, list, alias);
  }
  return (buffer_aliases){list.at, list.count};
}

static void emit_aliases(text *out, const buffer_aliases *list, alias_form form) {
  text_add(out, form == OF_OP ? "{" : "{ ");
  for (size_t i = 0; i < list->count; i++) {
    const buffer_alias *alias = &list->at[i];
    emit_separator(out, ", ", i);
    if (form != OF_DONOR) {
      emit_integers(out, "{}", alias->output_index);
      text_add(out, ": ");
    }
    text_printf(out, "(%" PRId64 ", ", alias->source);
    emit_integers(out, "{}", alias->source_index);
    if (form == OF_MODULE && alias->kind) {
      text_add(out, ", ");
      write_alias_kind(out, &alias->kind);
    }
    text_add_char(out, ')');
  }
  text_add(out, form == OF_OP ? "}" : " }");
}

#define ALIASES(name, form)                                                                        \
  static void read_##name(scanner *in, void *value) {                                              \
    *(buffer_aliases *)value = scan_aliases(in, form);                                             \
  }                                                                                                \
  static void write_##name(text *out, const void *value) { emit_aliases(out, value, form); }

ALIASES(op_aliases, OF_OP)
ALIASES(module_aliases, OF_MODULE)
ALIASES(donors, OF_DONOR)
SYNTAX(op_aliases, list_is_given);
const value_syntax aliases_syntax = {read_module_aliases, write_module_aliases, list_is_given};
const value_syntax donors_syntax = {read_donors, write_donors, list_is_given};

/* Enums, and lists of them */

ENUMERATION(precision, "a precision", "default", "high", "highest", "packed_nibble")
ENUMERATION(flag, "a truth value", "false", "true")
ENUMERATION(tri_state, "a truth value", NULL, "true", "false")
ENUMERATION(accuracy_mode, "a mode", "default", "highest")
ENUMERATION(schedule, "a schedule", "SCHEDULE_NONE", "SCHEDULE_LATEST", "SCHEDULE_EARLIEST")
ENUMERATION(api_version, "an API version", "API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL",
            "API_VERSION_STATUS_RETURNING", "API_VERSION_STATUS_RETURNING_UNIFIED",
            "API_VERSION_TYPED_FFI")
ENUMERATION(algorithm, "an algorithm", "unset", "dot_any_f8_any_f8_f32",
            "dot_any_f8_any_f8_f32_fast_accum", "dot_f16_f16_f16", "dot_f16_f16_f32",
            "dot_bf16_bf16_bf16", "dot_bf16_bf16_f32", "dot_bf16_bf16_f32_x3",
            "dot_bf16_bf16_f32_x6", "dot_tf32_tf32_f32", "dot_tf32_tf32_f32_x3", "dot_f32_f32_f32",
            "dot_f64_f64_f64", "dot_bf16_bf16_f32_x9", "dot_bf16_bf16_fp8x3", "dot_bf16_bf16_fp8x4")
ENUMERATION(convolution_kind, "a kind of convolution", "unset", "fprop", "dgrad", "wgrad")

static bool is_later_api(const void *value) {
  return *(const int64_t *)value > API_VERSION_ORIGINAL;
}

SYNTAX(tri_state, integer_is_given);
SYNTAX(schedule, integer_is_given);
SYNTAX(api_version, is_later_api);
SYNTAX(algorithm, integer_is_given);
SYNTAX(convolution_kind, integer_is_given);

static void read_stability(scanner *in, void *value) {
  *(int64_t *)value = scan_bool(in) ? TOPK_STABLE : TOPK_UNSTABLE;
}
static void write_stability(text *out, const void *value) { (void)value, text_add(out, "false"); }
static bool is_unstable(const void *value) { return *(const int64_t *)value == TOPK_UNSTABLE; }
SYNTAX(stability, is_unstable);

#define ENUMERATION_LIST(name, element)                                                            \
  static int64_t next_##element(scanner *in) {                                                     \
    int64_t value;                                                                                 \
    read_##element(in, &value);                                                                    \
    return value;                                                                                  \
  }                                                                                                \
  static void read_##name(scanner *in, void *value) {                                              \
    *(int_list *)value = scan_list_of(in, "{}", next_##element);                                   \
  }                                                                                                \
  static void write_##name(text *out, const void *value) {                                         \
    const int_list *list = value;                                                                  \
    for (size_t i = 0; i < list->count; i++) {                                                     \
      text_add_char(out, i ? ',' : '{');                                                           \
      write_##element(out, &list->at[i]);                                                          \
    }                                                                                              \
    text_add_char(out, '}');                                                                       \
  }

ENUMERATION_LIST(precisions, precision)
ENUMERATION_LIST(flags, flag)

static bool has_precision(const void *value) {
  const int_list *list = value;
  for (size_t i = 0; i < list->count; i++)
    if (list->at[i]) return true;
  return false;
}

SYNTAX(precisions, has_precision);
SYNTAX(flags, list_is_given);

static void read_fusion_kind(scanner *in, void *value) {
  static const char *const kinds[] = {"kLoop", "kInput", "kOutput", "kCustom"};
  *(const char **)value = kinds[scan_choice(in, "a kind of fusion", kinds, COUNT_OF(kinds))];
}

static void write_fusion_kind(text *out, const void *value) {
  text_add(out,
           string_syntax.is_given(value) ? readable_word(*(const char *const *)value) : "kLoop");
}

static bool always(const void *value) { return (void)value, true; }
SYNTAX(fusion_kind, always);

/* result_accuracy={mode=highest}, or {tolerance={atol=0,rtol=0,ulps=1}} */

static const field_syntax tolerance_fields[] = {
    {"atol", &double_syntax, offsetof(result_accuracy, atol), NULL},
    {"rtol", &double_syntax, offsetof(result_accuracy, rtol), NULL},
    {"ulps", &integer_syntax, offsetof(result_accuracy, ulps), NULL},
    {0}};

static void read_accuracy(scanner *in, void *value) {
  result_accuracy *accuracy = NEW(in->memory, result_accuracy);
  scan_expect(in, '{');
  accuracy->has_tolerance = scan_choice(in, "a key", (const char *[]){"mode", "tolerance"}, 2);
  scan_expect(in, '=');
  if (accuracy->has_tolerance)
    scan_fields(in, tolerance_fields, accuracy);
  else
    read_accuracy_mode(in, &accuracy->mode);
  scan_expect(in, '}');
  *(const result_accuracy **)value = accuracy;
}

static void write_accuracy(text *out, const void *value) {
  const result_accuracy *accuracy = *(const result_accuracy *const *)value;
  text_add(out, accuracy->has_tolerance ? "{tolerance=" : "{mode=");
  if (accuracy->has_tolerance)
    emit_fields(out, tolerance_fields, accuracy, ",", true);
  else
    write_accuracy_mode(out, &accuracy->mode);
  text_add_char(out, '}');
}

static bool has_accuracy(const void *value) {
  const result_accuracy *accuracy = *(const result_accuracy *const *)value;
  return accuracy && (accuracy->has_tolerance || accuracy->mode);
}
SYNTAX(accuracy, has_accuracy);

/* Annotations of single ops */

static void read_shape(scanner *in, void *value) { *(const hlo_shape **)value = scan_shape(in); }
static void write_shape(text *out, const void *value) {
  emit_shape(out, *(const hlo_shape *const *)value);
}
SYNTAX(shape, pointer_is_given);

static void read_constraints(scanner *in, void *value) {
  op_annotations *notes = value;
  VECTOR(const hlo_shape *) shapes = {0};
  while (scan_item(in, "{}", shapes.count)) PUSH(in->memory, shapes, scan_shape(in));
  SET_LIST(notes->operand_layouts, shapes);
  notes->constrain_layout = true;
}

static void write_constraints(text *out, const void *value) {
  const op_annotations *notes = value;
  emit_shapes(out, "{}", notes->operand_layouts.at, notes->operand_layouts.count);
}

static bool has_constraints(const void *value) {
  return ((const op_annotations *)value)->constrain_layout;
}
SYNTAX(constraints, has_constraints);

static void read_prefetch(scanner *in, void *value) {
  op_annotations *notes = value;
  notes->has_prefetch_index = true;
  int32_syntax.read(in, &notes->prefetch_index);
}

static void write_prefetch(text *out, const void *value) {
  emit_integer(out, ((const op_annotations *)value)->prefetch_index);
}

static bool has_prefetch(const void *value) {
  return ((const op_annotations *)value)->has_prefetch_index;
}
SYNTAX(prefetch, has_prefetch);

/* domain={kind="sharding", entry={replicated}, exit={replicated}} */

#define AT(member) offsetof(op_annotations, member)

static void read_domain_kind(scanner *in, void *value) {
  (void)value, scan_expect_symbol(in, "\"sharding\"");
}
static void write_domain_kind(text *out, const void *value) {
  (void)value, emit_string(out, "sharding");
}
SYNTAX(domain_kind, always);

/* XLA's text and its protos name the two sides in opposite ways. */
static const field_syntax domain_fields[] = {{"kind", &domain_kind_syntax, 0, NULL},
                                             {"entry", &sharding_syntax, AT(domain_exit), NULL},
                                             {"exit", &sharding_syntax, AT(domain_entry), NULL},
                                             {0}};

static void read_domain(scanner *in, void *value) { scan_fields(in, domain_fields, value); }

/* XLA's parser needs both sides. */
static void write_domain(text *out, const void *value) {
  static const sharding replicated = {.type = SHARDING_REPLICATED};
  op_annotations notes = *(const op_annotations *)value;
  if (!notes.domain_entry) notes.domain_entry = &replicated;
  if (!notes.domain_exit) notes.domain_exit = &replicated;
  emit_fields(out, domain_fields, &notes, ", ", true);
}
SYNTAX(domain, always);

static bool is_other_thread(const void *value) {
  return string_syntax.is_given(value) && strcmp(*(const char *const *)value, "main") != 0;
}
static void read_thread(scanner *in, void *value) { string_syntax.read(in, value); }
static void write_thread(text *out, const void *value) { string_syntax.write(out, value); }
SYNTAX(thread, is_other_thread);

/* The tables */

const field_syntax computation_fields[] = {
    {"execution_thread", &thread_syntax, offsetof(computation_annotations, execution_thread), NULL},
    {"backend_config", &config_syntax, offsetof(computation_annotations, backend_config), NULL},
    {0}};

#define ON(...) ((const opcode[]){__VA_ARGS__, OPCODE_COUNT})
#define DOTS OP_DOT, OP_SCALED_DOT, OP_CONVOLUTION
#define REDUCERS OP_ALL_REDUCE, OP_ALL_REDUCE_START, OP_REDUCE_SCATTER, OP_COLLECTIVE_REDUCE

const field_syntax op_annotation_fields[] = {
    {"kind", &fusion_kind_syntax, AT(fusion_kind), ON(OP_FUSION)},
    {"operand_precision", &precisions_syntax, AT(operand_precision),
     ON(DOTS, OP_RAGGED_DOT, OP_CUSTOM_CALL)},
    {"algorithm", &algorithm_syntax, AT(precision_algorithm), ON(DOTS)},
    {"convolution_kind", &convolution_kind_syntax, AT(convolution_kind), ON(OP_CONVOLUTION)},
    {"is_stable", &stability_syntax, AT(topk_stability), ON(OP_TOPK)},
    {"operand_layout_constraints", &constraints_syntax, 0, ON(OP_CUSTOM_CALL)},
    {"output_to_operand_aliasing", &op_aliases_syntax, AT(output_aliasing),
     ON(OP_CUSTOM_CALL, OP_FUSION, OP_ASYNC_START, OP_ASYNC_UPDATE)},
    {"schedule", &schedule_syntax, AT(custom_call_schedule), ON(OP_CUSTOM_CALL)},
    {"api_version", &api_version_syntax, AT(api_version), ON(OP_CUSTOM_CALL)},
    {"constrain_layout", &bool_syntax, AT(constrain_layout),
     ON(REDUCERS, OP_ALL_GATHER, OP_ALL_GATHER_START, OP_ALL_TO_ALL)},
    {"slice_sizes", &int_lists_syntax, AT(permute_slice_sizes),
     ON(OP_COLLECTIVE_PERMUTE, OP_COLLECTIVE_PERMUTE_START)},
    {"infeed_config", &bytes_syntax, AT(feed_config), ON(OP_INFEED)},
    {"outfeed_shape", &shape_syntax, AT(outfeed_shape), ON(OP_OUTFEED)},
    {"outfeed_config", &bytes_syntax, AT(feed_config), ON(OP_OUTFEED)},
    {"domain", &domain_syntax, 0, ON(OP_DOMAIN)},
    {"async_execution_thread", &thread_syntax, AT(async_thread), ON(OP_ASYNC_START)},
    {"is_composite", &bool_syntax, AT(is_composite), ON(OP_CALL)},
    {"cross_program_prefetch_index", &prefetch_syntax, 0, ON(OP_COPY_START)},
    {"is_associative", &tri_state_syntax, AT(is_associative), ON(OP_SCAN)},
    {"parameter_replication", &flags_syntax, AT(parameter_replication), ON(OP_PARAMETER)},
    {"result_accuracy", &accuracy_syntax, AT(result_accuracy), NULL},

    {"sharding", &sharding_syntax, AT(sharding), NULL},
    {"frontend_attributes", &frontend_attributes_syntax, AT(frontend_attributes), NULL},
    {"statistics", &statistics_syntax, 0, NULL},
    {"origin", &origin_syntax, AT(original_value), NULL},
    {"metadata", &metadata_syntax, AT(metadata), NULL},
    {"backend_config", &config_syntax, AT(backend_config), NULL},

    /* XLA itself keeps none of these. */
    {"calls", &ignored_syntax, 0, ON(OP_ASYNC_UPDATE, OP_ASYNC_DONE)},
    {"async_execution_thread", &ignored_syntax, 0, ON(OP_ASYNC_UPDATE, OP_ASYNC_DONE)},
    {"async_group_id", &ignored_syntax, 0, ON(OP_ASYNC_START, OP_ASYNC_UPDATE, OP_ASYNC_DONE)},
    {"outer_dimension_partitions", &ignored_syntax, 0, NULL},
    {"mode", &ignored_syntax, 0, ON(REDUCERS)},
    {0}};

bool field_belongs_on(const field_syntax *field, opcode code) {
  if (field->syntax == &accuracy_syntax) return op_table[code].flags & APPROXIMATE;
  for (const opcode *owner = field->owners; owner && *owner != code; owner++)
    if (*owner == OPCODE_COUNT) return false;
  return true;
}
