#include "hlo/text/syntax.h"

#include <inttypes.h>

void emit_integer(text *out, int64_t value) { print_element(out, HLO_S64, &value, 0); }

void emit_separator(text *out, const char *separator, size_t index) {
  if (index) text_add(out, separator);
}

void emit_integers(text *out, const char *brackets, int_list list) {
  if (*brackets) text_add_char(out, brackets[0]);
  for (size_t i = 0; i < list.count; i++) {
    emit_separator(out, ",", i);
    emit_integer(out, list.at[i]);
  }
  if (*brackets) text_add_char(out, brackets[1]);
}

void emit_choice(text *out, int64_t value, const char *const *words, size_t count) {
  if (value < 0 || (uint64_t)value >= count || !words[value]) {
    while (!words[count - 1]) count--;
    fail(HLO_UNSUPPORTED,
         "HLO text has no word for the value %" PRId64 " of the enum that has `%s`", value,
         words[count - 1]);
  }
  text_add(out, words[value]);
}

static void emit_bytes(text *out, byte_string bytes) {
  static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
  text_add_char(out, '"');
  for (size_t i = 0; i < bytes.size; i++) {
    unsigned char byte = (unsigned char)bytes.at[i];
    const char *escape = memchr(special, byte, sizeof special - 1);
    if (escape)
      text_append(out, (char[]){'\\', letters[escape - special]}, 2);
    else if (byte < ' ' || byte > '~')
      text_printf(out, "\\%03o", byte);
    else
      text_add_char(out, (char)byte);
  }
  text_add_char(out, '"');
}

void emit_string(text *out, const char *string) {
  emit_bytes(out, (byte_string){string, string ? strlen(string) : 0});
}

void emit_bytes_or_dictionary(text *out, byte_string bytes) {
  bool can_stand_bare = bytes.size && dictionary_size(bytes) == bytes.size;
  for (size_t i = 0; can_stand_bare && i < bytes.size; i++)
    can_stand_bare = bytes.at[i] >= ' ' && bytes.at[i] <= '~';
  if (can_stand_bare)
    text_append(out, bytes.at, bytes.size);
  else
    emit_bytes(out, bytes);
}

/* Values */

bool integer_is_given(const void *value) { return *(const int64_t *)value; }

bool pointer_is_given(const void *value) {
  const void *pointer;
  memcpy(&pointer, value, sizeof pointer);
  return pointer;
}

/* Every list, and byte_string, is laid out as an int_list is. */
bool list_is_given(const void *value) {
  int_list list;
  memcpy(&list, value, sizeof list);
  return list.count;
}

static void read_integer(scanner *in, void *value) { *(int64_t *)value = scan_integer(in); }
static void write_integer(text *out, const void *value) {
  emit_integer(out, *(const int64_t *)value);
}
const value_syntax integer_syntax = {read_integer, write_integer, integer_is_given};

static void read_int32(scanner *in, void *value) {
  const char *place = scan_place(in);
  int64_t number = *(int64_t *)value = scan_integer(in);
  if (number < INT32_MIN || number > INT32_MAX)
    scan_fail(in, place, "this integer does not fit in 32 bits");
}
const value_syntax int32_syntax = {read_int32, write_integer, integer_is_given};

static bool is_true(const void *value) { return *(const bool *)value; }
static void read_bool(scanner *in, void *value) { *(bool *)value = scan_bool(in); }
static void write_bool(text *out, const void *value) {
  text_add(out, is_true(value) ? "true" : "false");
}
const value_syntax bool_syntax = {read_bool, write_bool, is_true};

static bool is_not_zero(const void *value) { return *(const double *)value != 0; }
static void read_double(scanner *in, void *value) { scan_element(in, HLO_F64, value, 0); }
static void write_double(text *out, const void *value) { print_element(out, HLO_F64, value, 0); }
const value_syntax double_syntax = {read_double, write_double, is_not_zero};

static bool has_characters(const void *value) {
  const char *string = *(const char *const *)value;
  return string && *string;
}
static void read_string(scanner *in, void *value) { *(const char **)value = scan_string(in); }
static void write_string(text *out, const void *value) {
  emit_string(out, *(const char *const *)value);
}
const value_syntax string_syntax = {read_string, write_string, has_characters};

static void read_bytes(scanner *in, void *value) {
  *(byte_string *)value = scan_bytes_or_dictionary(in);
}
static void write_bytes(text *out, const void *value) {
  emit_bytes(out, *(const byte_string *)value);
}
static void write_config(text *out, const void *value) {
  emit_bytes_or_dictionary(out, *(const byte_string *)value);
}
const value_syntax bytes_syntax = {read_bytes, write_bytes, list_is_given};
const value_syntax config_syntax = {read_bytes, write_config, list_is_given};

static void read_int_list(scanner *in, void *value) {
  *(int_list *)value = scan_integers(in, "{}");
}
static void write_int_list(text *out, const void *value) {
  emit_integers(out, "{}", *(const int_list *)value);
}
const value_syntax int_list_syntax = {read_int_list, write_int_list, list_is_given};

static void read_int_lists(scanner *in, void *value) {
  VECTOR(int_list) lists = {0};
  while (scan_item(in, "{}", lists.count)) PUSH(in->memory, lists, scan_integers(in, "{}"));
  *(int_lists *)value = (int_lists){lists.at, lists.count};
}
static void write_int_lists(text *out, const void *value) {
  const int_lists *lists = value;
  text_add_char(out, '{');
  for (size_t i = 0; i < lists->count; i++) {
    emit_separator(out, ",", i);
    emit_integers(out, "{}", lists->at[i]);
  }
  text_add_char(out, '}');
}
const value_syntax int_lists_syntax = {read_int_lists, write_int_lists, list_is_given};

/* Structs */

const field_syntax *field_named(const field_syntax *fields, byte_string key) {
  for (; fields->name; fields++)
    if (word_equals(key, fields->name)) return fields;
  return NULL;
}

void scan_once(scanner *in, byte_string key, uint64_t *seen, size_t index) {
  if (*seen >> index & 1) scan_fail(in, key.at, "`%.*s` is given twice", QUOTED(key));
  *seen |= UINT64_C(1) << index;
}

const field_syntax *scan_field_key(scanner *in, const field_syntax *fields, uint64_t *seen) {
  byte_string key = scan_key(in);
  const field_syntax *field = field_named(fields, key);
  if (!field) {
    VECTOR(const char *) names = {0};
    for (; fields->name; fields++) PUSH(scratch(), names, fields->name);
    scan_fail_unknown(in, "attribute", key, names.at, names.count);
  }
  scan_once(in, key, seen, (size_t)(field - fields));
  return field;
}

void scan_fields(scanner *in, const field_syntax *fields, void *record) {
  scan_expect(in, '{');
  for (uint64_t seen = 0; !scan_accept(in, '}'); scan_accept(in, ',')) {
    const field_syntax *field = scan_field_key(in, fields, &seen);
    field->syntax->read(in, (char *)record + field->offset);
  }
}

static bool field_is_given(const field_syntax *field, const void *record) {
  return field->syntax->is_given((const char *)record + field->offset);
}

bool any_field_is_given(const field_syntax *fields, const void *record) {
  for (; fields->name; fields++)
    if (field_is_given(fields, record)) return true;
  return false;
}

static void emit_field(text *out, const field_syntax *field, const void *record) {
  text_add(out, field->name);
  text_add_char(out, '=');
  field->syntax->write(out, (const char *)record + field->offset);
}

void emit_fields(text *out, const field_syntax *fields, const void *record, const char *separator,
                 bool whole) {
  text_add_char(out, '{');
  for (size_t written = 0; fields->name; fields++)
    if (whole || field_is_given(fields, record)) {
      emit_separator(out, separator, written++);
      emit_field(out, fields, record);
    }
  text_add_char(out, '}');
}

void emit_attribute(text *out, const field_syntax *field, const void *record) {
  if (!field_is_given(field, record)) return;
  text_add(out, ", ");
  emit_field(out, field, record);
}
