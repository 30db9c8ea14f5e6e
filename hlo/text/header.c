#include "hlo/text/syntax.h"

#include <stddef.h>

/* entry_computation_layout={(f32[2]{0})->f32[]} */

static void read_entry_layout(scanner *in, void *value) {
  module_annotations *notes = value;
  VECTOR(const hlo_shape *) parameters = {0};
  scan_expect(in, '{');
  while (scan_item(in, "()", parameters.count)) PUSH(in->memory, parameters, scan_shape(in));
  SET_LIST(notes->entry_parameters, parameters);
  scan_expect_symbol(in, "->");
  notes->entry_result = scan_shape(in);
  scan_expect(in, '}');
}

static void write_entry_layout(text *out, const void *value) {
  const module_annotations *notes = value;
  text_add_char(out, '{');
  emit_shapes(out, "()", notes->entry_parameters.at, notes->entry_parameters.count);
  text_add(out, "->");
  emit_shape(out, notes->entry_result);
  text_add_char(out, '}');
}

static bool has_entry_layout(const void *value) {
  return ((const module_annotations *)value)->entry_result;
}

static const value_syntax entry_layout_syntax = {read_entry_layout, write_entry_layout,
                                                 has_entry_layout};

#define AT(member) offsetof(module_annotations, member)

/* Those with no syntax are kept as they were written, in `text_only`. */
static const field_syntax header_fields[] = {
    {"is_scheduled", &bool_syntax, AT(is_scheduled), NULL},
    {"input_output_alias", &aliases_syntax, AT(aliases), NULL},
    {"buffer_donor", &donors_syntax, AT(donors), NULL},
    {"entry_computation_layout", &entry_layout_syntax, 0, NULL},
    {"frontend_attributes", &frontend_attributes_syntax, AT(frontend_attributes), NULL},
    {"backend_config", &config_syntax, AT(backend_config), NULL},
    {.name = "alias_passthrough_params"},
    {.name = "allow_spmd_sharding_propagation_to_parameters"},
    {.name = "allow_spmd_sharding_propagation_to_output"},
    {.name = "replica_count"},
    {.name = "num_partitions"},
    {.name = "origin_recovery_table"},
    {.name = "debug_attributes"},
    {0}};

static void scan_header_attributes(scanner *in, module_annotations *notes) {
  VECTOR(string_pair) kept = {0};
  for (uint64_t seen = 0; scan_accept(in, ',');) {
    const field_syntax *field = scan_field_key(in, header_fields, &seen);
    if (field->syntax) {
      field->syntax->read(in, (char *)notes + field->offset);
      continue;
    }
    byte_string value = scan_verbatim(in);
    if (memchr(value.at, 0, value.size)) scan_fail(in, value.at, "this value may not hold a NUL");
    PUSH(in->memory, kept,
         (string_pair){field->name, arena_string(in->memory, value.at, value.size)});
  }
  SET_LIST(notes->text_only, kept);
}

/* The stack frame tables: each a title, then rows that start with their number. */

#define LOCATION(name)                                                                             \
  { #name, &int32_syntax, offsetof(file_location, name), NULL }
static const field_syntax location_fields[] = {LOCATION(file_name_id),
                                               LOCATION(function_name_id),
                                               LOCATION(line),
                                               LOCATION(end_line),
                                               LOCATION(column),
                                               LOCATION(end_column),
                                               {0}};

/* In text, parent_frame_id is one more than the parent's id. */
static const field_syntax frame_fields[] = {
    {"file_location_id", &int32_syntax, offsetof(stack_frame, file_location_id), NULL},
    {"parent_frame_id", &int32_syntax, offsetof(stack_frame, parent_frame_id), NULL},
    {0}};

static bool accept_row(scanner *in, const char *title, size_t index) {
  if (index == 0 && !scan_accept_word(in, title)) return false;
  if (!is_decimal_digit(scan_peek(in))) return false;
  const char *place = in->at;
  if (scan_digits(in) != index + 1)
    scan_fail(in, place, "expected row %zu of %s", index + 1, title);
  return true;
}

static void scan_stack_frames(scanner *in, stack_frame_tables *tables) {
  VECTOR(const char *) files = {0}, functions = {0};
  VECTOR(file_location) locations = {0};
  VECTOR(stack_frame) frames = {0};
  while (accept_row(in, "FileNames", files.count)) PUSH(in->memory, files, scan_string(in));
  while (accept_row(in, "FunctionNames", functions.count))
    PUSH(in->memory, functions, scan_string(in));
  while (accept_row(in, "FileLocations", locations.count)) {
    file_location location = {0};
    scan_fields(in, location_fields, &location);
    PUSH(in->memory, locations, location);
  }
  while (accept_row(in, "StackFrames", frames.count)) {
    stack_frame frame = {0};
    scan_fields(in, frame_fields, &frame);
    frame.parent_frame_id -= frame.parent_frame_id > 0;
    PUSH(in->memory, frames, frame);
  }
  SET_LIST(tables->file_names, files);
  SET_LIST(tables->function_names, functions);
  SET_LIST(tables->locations, locations);
  SET_LIST(tables->frames, frames);
}

static bool start_row(text *out, const char *title, size_t index, size_t count) {
  if (index == 0) text_printf(out, "\n%s", title);
  text_add_char(out, '\n');
  if (index < count) text_printf(out, "%zu ", index + 1);
  return index < count;
}

static void emit_stack_frames(text *out, const stack_frame_tables *tables) {
  if (!tables->file_names.count && !tables->frames.count) return;
  for (size_t i = 0; start_row(out, "FileNames", i, tables->file_names.count); i++)
    emit_string(out, tables->file_names.at[i]);
  for (size_t i = 0; start_row(out, "FunctionNames", i, tables->function_names.count); i++)
    emit_string(out, tables->function_names.at[i]);
  for (size_t i = 0; start_row(out, "FileLocations", i, tables->locations.count); i++)
    emit_fields(out, location_fields, &tables->locations.at[i], " ", true);
  for (size_t i = 0; start_row(out, "StackFrames", i, tables->frames.count); i++) {
    stack_frame frame = tables->frames.at[i];
    frame.parent_frame_id += frame.parent_frame_id < INT32_MAX;
    emit_fields(out, frame_fields, &frame, " ", true);
  }
}

void scan_module_header(scanner *in, hlo_module *module, module_annotations *notes) {
  if (!scan_accept_word(in, "HloModule")) return;
  byte_string name = scan_name(in, "the module's name");
  module->name = arena_string(in->memory, name.at, name.size);
  scan_accept(in, ':'); /* As early releases of XLA wrote. */
  scan_header_attributes(in, notes);
  scan_stack_frames(in, &notes->stack_frames);
}

/* A pair may have come by way of a proto, so it is not trusted to be one value. Our first
 * release stored the backend_config as one. */
static void emit_kept(text *out, string_pair pair) {
  const char *key = readable_word(pair.key);
  const field_syntax *field = field_named(header_fields, (byte_string){key, strlen(key)});
  if (!field || (field->syntax && field->syntax != &config_syntax) || !pair.value ||
      !is_one_value(pair.value))
    fail(HLO_INVALID, "the module's attribute `%s` is unknown or malformed", key);
  text_printf(out, ", %s=%s", key, pair.value);
}

void emit_module_header(text *out, const hlo_module *module) {
  const module_annotations *notes = annotations_of_module(module);
  const char *name = readable_name(module->name && *module->name ? module->name : "module");
  text_printf(out, "HloModule %s%s", is_keyword(name) ? "%" : "", name);
  for (const field_syntax *field = header_fields; field->syntax; field++)
    emit_attribute(out, field, notes);
  for (size_t i = 0; i < notes->text_only.count; i++) emit_kept(out, notes->text_only.at[i]);
  text_add_char(out, '\n');
  emit_stack_frames(out, &notes->stack_frames);
}
