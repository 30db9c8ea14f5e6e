/* safetensors: the length of a JSON table, the table, and the bytes that its offsets point into. */
#include "hlo/base/memory.h"
#include "hlo/stored_array.h"
#include "io/array_files.h"

#include <cjson/cJSON.h>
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
  return source.size > LENGTH_BYTES && source.at[LENGTH_BYTES] == '{' &&
         little_endian_load(source.at, LENGTH_BYTES) <= UINT32_MAX;
}

static void delete_json(void *json) { cJSON_Delete(json); }

/* HLO_NO_TYPE if it has none of ours, and then `refusal` says so. */
static hlo_type read_dtype(const cJSON *entry, const char **refusal) {
  const char *dtype = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "dtype"));
  if (!dtype) fail(HLO_INVALID, "%s has no dtype", entry->string);
  for (hlo_type type = 0; type < TYPE_COUNT; type++)
    if (dtypes[type] && strcmp(dtypes[type], dtype) == 0) return type;
  *refusal = arena_printf(scratch(), "%s has the dtype %.32s, which is not supported",
                          entry->string, dtype);
  return HLO_NO_TYPE;
}

static int_list read_sizes(const cJSON *entry, const char *key) {
  const cJSON *list = cJSON_GetObjectItemCaseSensitive(entry, key);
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

/* `unclaimed` keeps entries that overlap from making copies of more than the file holds. */
static named_array read_entry(const hlo_literal *contents, byte_string data, const cJSON *entry,
                              size_t *unclaimed) {
  named_array array = {.name = entry->string};
  hlo_type type = read_dtype(entry, &array.refusal);
  if (!type) return array;
  int_list dims = read_sizes(entry, "shape"), offsets = read_sizes(entry, "data_offsets");
  hlo_shape shape = shape_array(type, dims.at, dims.count);
  if (offsets.count != 2 || offsets.at[0] > offsets.at[1] || (uint64_t)offsets.at[1] > data.size)
    fail(HLO_INVALID, "the data_offsets %s of %s lie outside the file's %zu bytes of data",
         int_list_string(offsets), entry->string, data.size);
  size_t size = (size_t)(offsets.at[1] - offsets.at[0]);
  if (size != shape_byte_size(&shape))
    fail(HLO_INVALID, "%s is %s, which takes %zu bytes, but its data_offsets span %zu",
         entry->string, shape_string(&shape), shape_byte_size(&shape), size);
  if (size > *unclaimed) fail(HLO_INVALID, "the data_offsets of the entries overlap");
  *unclaimed -= size;
  array.value =
      array_from_stored(array_in_file(contents, &shape, data.at + offsets.at[0]), (int_list){0});
  return array;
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
  cJSON *table = cJSON_Parse(arena_string(scratch(), json.at, json.size));
  if (!table) fail(HLO_INVALID, "the safetensors header is not valid JSON");
  arena_defer(scratch(), delete_json, table);

  byte_string data = {json.at + json.size, source.size - LENGTH_BYTES - json.size};
  size_t unclaimed = data.size;
  array_list arrays = {0};
  for (const cJSON *entry = table->child; entry; entry = entry->next)
    if (strcmp(entry->string, "__metadata__") != 0)
      PUSH(scratch(), arrays, read_entry(contents, data, entry, &unclaimed));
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
