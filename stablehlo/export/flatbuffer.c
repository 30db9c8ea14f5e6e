#include "stablehlo/export/flatbuffer.h"

#include "hlo/base/trap.h"

#include <string.h>

/* A table starts with the distance back to its fields' offsets, which follow two sizes. */
enum { OFFSET_BYTES = 2, OFFSETS_HEADER = 2 * OFFSET_BYTES };

static bool fits(byte_string file, size_t at, size_t size) {
  return at <= file.size && size <= file.size - at;
}

static void require_room(byte_string file, size_t at, size_t size) {
  if (!fits(file, at, size))
    fail(HLO_INVALID,
         "the export is cut short or damaged: it refers to %zu bytes at byte %zu, but has only %zu",
         size, at, file.size);
}

static uint32_t number_at(byte_string file, size_t at, size_t size) {
  uint32_t number = 0;
  require_room(file, at, size);
  memcpy(&number, file.at + at, size);
  return number;
}

static size_t followed(byte_string file, size_t at) {
  return at + number_at(file, at, FLAT_REFERENCE);
}

static size_t offsets_of(byte_string file, size_t table) {
  return table - (size_t)(int32_t)number_at(file, table, FLAT_REFERENCE);
}

static flat_table table_at(byte_string file, size_t at) {
  size_t offsets = offsets_of(file, at), size = number_at(file, offsets, OFFSET_BYTES);
  require_room(file, offsets, size);
  return (flat_table){file, at, offsets + OFFSETS_HEADER,
                      size < OFFSETS_HEADER ? 0 : (size - OFFSETS_HEADER) / OFFSET_BYTES};
}

bool flat_has_root(byte_string file, size_t field_count) {
  if (!fits(file, 0, FLAT_REFERENCE)) return false;
  size_t root = followed(file, 0);
  if (!root || root % FLAT_REFERENCE || !fits(file, root, FLAT_REFERENCE)) return false;
  size_t offsets = offsets_of(file, root);
  if (offsets < FLAT_REFERENCE || offsets % OFFSET_BYTES || !fits(file, offsets, OFFSET_BYTES))
    return false;
  size_t size = number_at(file, offsets, OFFSET_BYTES);
  return size >= OFFSETS_HEADER + field_count * OFFSET_BYTES && size <= UINT8_MAX &&
         size % OFFSET_BYTES == 0;
}

flat_table flat_root(byte_string file) { return table_at(file, followed(file, 0)); }

/* 0 if it is absent. */
static size_t field_at(flat_table table, size_t field) {
  if (field >= table.field_count) return 0;
  size_t offset = number_at(table.file, table.offsets + field * OFFSET_BYTES, OFFSET_BYTES);
  return offset ? table.at + offset : 0;
}

uint8_t flat_byte(flat_table table, size_t field) {
  size_t at = field_at(table, field);
  return at ? (uint8_t)number_at(table.file, at, 1) : 0;
}

flat_table flat_child(flat_table table, size_t field) {
  size_t at = field_at(table, field);
  return at ? table_at(table.file, followed(table.file, at)) : (flat_table){.file = table.file};
}

static flat_vector vector_at(byte_string file, size_t at, size_t item_size) {
  flat_vector vector = {file, at + FLAT_REFERENCE, number_at(file, at, FLAT_REFERENCE), item_size};
  require_room(file, vector.at, vector.count * item_size);
  return vector;
}

flat_vector flat_list(flat_table table, size_t field, size_t item_size) {
  size_t at = field_at(table, field);
  return at ? vector_at(table.file, followed(table.file, at), item_size)
            : (flat_vector){.file = table.file};
}

static size_t item_at(flat_vector vector, size_t index) {
  if (index >= vector.count)
    fail(HLO_INVALID, "the export is damaged: it refers to item %zu of the %zu at byte %zu", index,
         vector.count, vector.at);
  return vector.at + index * vector.item_size;
}

uint32_t flat_number_at(flat_vector vector, size_t index) {
  return number_at(vector.file, item_at(vector, index), vector.item_size);
}

flat_table flat_table_at(flat_vector vector, size_t index) {
  return table_at(vector.file, followed(vector.file, item_at(vector, index)));
}

byte_string flat_string_at(flat_vector vector, size_t index) {
  flat_vector bytes = vector_at(vector.file, followed(vector.file, item_at(vector, index)), 1);
  return (byte_string){vector.file.at + bytes.at, bytes.count};
}
