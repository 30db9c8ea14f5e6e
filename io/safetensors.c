/* safetensors: the length of a JSON table, the table, and the bytes that its offsets point into. */
#include "hlo/base/memory.h"
#include "hlo/base/words.h"
#include "hlo/stored_array.h"
#include "io/array_files.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, MAX_TABLE_BYTES = 100000000, DATA_ALIGNMENT = 64 };

static const char *const dtypes[TYPE_COUNT] = {
    [HLO_PRED] = "BOOL",
    [HLO_S8] = "I8",
    [HLO_S16] = "I16",
    [HLO_S32] = "I32",
    [HLO_S64] = "I64",
    [HLO_U8] = "U8",
    [HLO_U16] = "U16",
    [HLO_U32] = "U32",
    [HLO_U64] = "U64",
    [HLO_F16] = "F16",
    [HLO_BF16] = "BF16",
    [HLO_F32] = "F32",
    [HLO_F64] = "F64",
    [HLO_C64] = "C64",
    [HLO_F8E5M2] = "F8_E5M2",
    [HLO_F8E4M3FN] = "F8_E4M3",
    [HLO_F8E8M0FNU] = "F8_E8M0",
    [HLO_F8E5M2FNUZ] = "F8_E5M2FNUZ",
    [HLO_F8E4M3FNUZ] = "F8_E4M3FNUZ",
};

bool looks_like_safetensors(byte_string source) {
  size_t at = LENGTH_BYTES;
  while (at < source.size && memchr(" \t\r\n", source.at[at], 4)) at++;
  return at < source.size && source.at[at] == '{' &&
         little_endian_load(source.at, LENGTH_BYTES) <= UINT32_MAX;
}

static void delete_json(void *json) { cJSON_Delete(json); }

/* NULL if there is none. */
static const cJSON *field_of(const cJSON *entry, const char *key) {
  const cJSON *found = cJSON_GetObjectItemCaseSensitive(entry, key);
  for (const cJSON *later = found ? found->next : NULL; later; later = later->next)
    if (strcmp(later->string, key) == 0) fail(HLO_INVALID, "%s has two of %s", entry->string, key);
  return found;
}

/* HLO_NO_TYPE if it has none of ours, and then `refusal` says so. */
static hlo_type read_dtype(const cJSON *entry, const char **refusal) {
  const char *dtype = cJSON_GetStringValue(field_of(entry, "dtype"));
  if (!dtype) fail(HLO_INVALID, "%s has no dtype", entry->string);
  for (hlo_type type = 0; type < TYPE_COUNT; type++)
    if (dtypes[type] && strcmp(dtypes[type], dtype) == 0) return type;
  if (strcmp(dtype, "F4") == 0) return HLO_F4E2M1FN; /* Only read; the first of a pair is low. */
  *refusal = arena_printf(scratch(), "%s has the dtype %.32s, which is not supported",
                          entry->string, dtype);
  return HLO_NO_TYPE;
}

static int_list read_sizes(const cJSON *entry, const char *key) {
  const cJSON *list = field_of(entry, key);
  if (!cJSON_IsArray(list)) fail(HLO_INVALID, "%s has no %s", entry->string, key);
  VECTOR(int64_t) sizes = {0};
  for (const cJSON *item = list->child; item; item = item->next) {
    double size = cJSON_GetNumberValue(item);
    if (!(size >= 0 && size <= 0x1p53) || size != (double)(int64_t)size)
      fail(HLO_INVALID, "the %s of %s must hold whole numbers from 0 up", key, entry->string);
    PUSH(scratch(), sizes, (int64_t)size);
  }
  return (int_list){sizes.at, sizes.count};
}

typedef struct table_entry {
  const char *name, *refusal;
  hlo_shape shape;
  size_t begin, end;
} table_entry;

static table_entry read_entry(const cJSON *entry, size_t data_size) {
  const char *refusal = NULL;
  hlo_type type = read_dtype(entry, &refusal);
  int_list dims = read_sizes(entry, "shape"), offsets = read_sizes(entry, "data_offsets");
  if (offsets.count != 2 || offsets.at[0] > offsets.at[1] || (uint64_t)offsets.at[1] > data_size)
    fail(HLO_INVALID, "the data_offsets %s of %s lie outside the file's %zu bytes of data",
         int_list_string(offsets), entry->string, data_size);
  table_entry read = {entry->string, refusal, {0}, (size_t)offsets.at[0], (size_t)offsets.at[1]};
  if (!type) return read;
  hlo_shape shape = read.shape = shape_array(type, dims.at, dims.count);
  size_t size = read.end - read.begin;
  size_t bits = (size_t)shape_element_count(&shape) * (size_t)type_table[type].bits;
  if (bits % 8)
    fail(HLO_INVALID, "%s is %s, which ends within a byte", entry->string, shape_string(&shape));
  if (size != bits / 8)
    fail(HLO_INVALID, "%s is %s, which takes %zu bytes, but its data_offsets span %zu",
         entry->string, shape_string(&shape), bits / 8, size);
  return read;
}

static int by_offsets(const void *first, const void *second) {
  const table_entry *a = *(table_entry *const *)first, *b = *(table_entry *const *)second;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  return (a->end > b->end) - (a->end < b->end);
}

/* Each byte of the data belongs to one entry, so that a file can hide nothing. */
static void check_coverage(const table_entry *entries, size_t count, size_t data_size) {
  const table_entry **sorted = NEW_ARRAY(scratch(), const table_entry *, count + 1);
  for (size_t i = 0; i < count; i++) sorted[i] = &entries[i];
  qsort(sorted, count, sizeof *sorted, by_offsets);
  size_t covered = 0;
  for (size_t i = 0; i < count && sorted[i]->begin <= covered; covered = sorted[i++]->end)
    if (sorted[i]->begin < covered)
      fail(HLO_INVALID, "the data_offsets of %s and %s overlap", sorted[i - 1]->name,
           sorted[i]->name);
  if (covered < data_size) fail(HLO_INVALID, "byte %zu of the data belongs to no entry", covered);
}

static named_array read_array(const hlo_literal *contents, const char *data,
                              const table_entry *entry) {
  named_array array = {.name = entry->name, .refusal = entry->refusal};
  const uint8_t *bytes = (const uint8_t *)data + entry->begin;
  if (dtypes[entry->shape.type]) {
    array.value = array_from_stored(array_in_file(contents, &entry->shape, data + entry->begin),
                                    (int_list){0});
  } else if (entry->shape.type == HLO_F4E2M1FN) {
    array.value = literal_new(&entry->shape);
    for (size_t i = 0; i < 2 * (entry->end - entry->begin); i++)
      ((uint8_t *)array.value->data)[i] = bytes[i / 2] >> i % 2 * 4 & 15;
  }
  return array;
}

static void check_metadata(const cJSON *metadata) {
  bool is_valid = cJSON_IsObject(metadata) || cJSON_IsNull(metadata);
  for (const cJSON *item = metadata->child; item; item = item->next)
    is_valid &= cJSON_IsString(item);
  if (!is_valid) fail(HLO_INVALID, "__metadata__ must map strings to strings");
}

/* What cJSON lets pass: control characters, bytes that are not UTF-8, and a NUL that cuts a name.
 */
static bool has_bad_character(byte_string json) {
  bool is_quoted = false, is_escaped = false;
  for (size_t i = 0, length; i < json.size; i += length) {
    uint8_t byte = (uint8_t)json.at[i];
    if (!(length = utf8_length((const uint8_t *)json.at + i))) return true;
    if (byte < ' ' && (is_quoted || !memchr("\t\r\n", byte, 3))) return true;
    if (is_escaped && json.size - i >= 5 && !memcmp(json.at + i, "u0000", 5)) return true;
    is_quoted ^= byte == '"' && !is_escaped;
    is_escaped = byte == '\\' && !is_escaped;
  }
  return false;
}

/* cJSON allocates for itself, so the most that it can take is charged to the memory limit. */
static size_t most_parsed_bytes(byte_string json) {
  size_t values = 1;
  for (size_t i = 0; i < json.size; i++) values += memchr(",[{", json.at[i], 3) != NULL;
  return values * sizeof(cJSON) + json.size;
}

array_list safetensors_read(const hlo_literal *contents) {
  byte_string source = file_bytes(contents);
  size_t table_size = little_endian_load(source.at, LENGTH_BYTES);
  if (table_size > source.size - LENGTH_BYTES)
    fail(HLO_INVALID, "the safetensors header is cut short");
  if (table_size > MAX_TABLE_BYTES)
    fail(HLO_LIMIT, "the safetensors header is above the limit of %d bytes", MAX_TABLE_BYTES);
  byte_string json = {source.at + LENGTH_BYTES, table_size};
  size_t charged = most_parsed_bytes(json);
  memory_charge(charged);
  /* cJSON can look one byte past the length that it is given. */
  const char *terminated = arena_string(scratch(), json.at, json.size);
  cJSON *table = has_bad_character((byte_string){terminated, json.size})
                     ? NULL
                     : cJSON_ParseWithOpts(terminated, NULL, true);
  if (!table)
    fail(HLO_INVALID, "the safetensors header is not valid JSON in UTF-8, or holds a NUL");
  arena_defer(scratch(), delete_json, table);

  size_t data_size = source.size - LENGTH_BYTES - json.size;
  VECTOR(table_entry) entries = {0};
  for (const cJSON *entry = table->child; entry; entry = entry->next)
    if (strcmp(entry->string, "__metadata__") == 0)
      check_metadata(entry);
    else
      PUSH(scratch(), entries, read_entry(entry, data_size));
  check_coverage(entries.at, entries.count, data_size);
  array_list arrays = {0};
  for (size_t i = 0; i < entries.count; i++)
    PUSH(scratch(), arrays, read_array(contents, json.at + json.size, &entries.at[i]));
  memory_refund(charged);
  return arrays;
}

static void *made(void *json) {
  if (!json) raise_error(error_out_of_memory());
  return json;
}

static void add_sizes(cJSON *entry, const char *key, int_list sizes) {
  cJSON *list = made(cJSON_AddArrayToObject(entry, key));
  for (size_t i = 0; i < sizes.count; i++)
    cJSON_AddItemToArray(list, made(cJSON_CreateNumber((double)sizes.at[i])));
}

static void add_entry(cJSON *table, named_array array, size_t offset) {
  const hlo_shape *shape = &array.value->shape;
  if (!dtypes[shape->type])
    fail(HLO_UNSUPPORTED, "safetensors has no dtype for %s; use .npz or .pb",
         type_name(shape->type));
  if (strcmp(array.name, "__metadata__") == 0)
    fail(HLO_INVALID, "safetensors reserves the name __metadata__");
  cJSON *entry = made(cJSON_AddObjectToObject(table, array.name));
  made(cJSON_AddStringToObject(entry, "dtype", dtypes[shape->type]));
  add_sizes(entry, "shape", shape_dims(shape));
  add_sizes(entry, "data_offsets",
            INTS((int64_t)offset, (int64_t)(offset + shape_byte_size(shape))));
}

void safetensors_write(const char *path, array_list arrays) {
  cJSON *table = made(cJSON_CreateObject());
  arena_defer(scratch(), delete_json, table);
  byte_string *pieces = NEW_ARRAY(scratch(), byte_string, arrays.count + 1);
  size_t count = 1, offset = 0;
  /* The format allows no gaps, so wider types go first to keep every array aligned. */
  for (size_t width = 16; width; width /= 2) {
    for (size_t i = 0; i < arrays.count; i++) {
      if (type_size(arrays.at[i].value->shape.type) != width) continue;
      add_entry(table, arrays.at[i], offset);
      pieces[count] = array_bytes(arrays.at[i].value);
      offset += pieces[count++].size;
    }
  }
  char *json = made(cJSON_PrintUnformatted(table));
  arena_defer(scratch(), cJSON_free, json);
  text header = {.memory = scratch()};
  text_append(&header, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);
  text_add(&header, json);
  while (header.size % DATA_ALIGNMENT) text_add_char(&header, ' ');
  little_endian_store(header.at, LENGTH_BYTES, header.size - LENGTH_BYTES);
  pieces[0] = (byte_string){header.at, header.size};
  file_write(path, pieces, count);
}
