/* As much of FlatBuffers as an export needs. Every offset is checked, and a bad one raises. */
#ifndef STABLEHLO_EXPORT_FLATBUFFER_H
#define STABLEHLO_EXPORT_FLATBUFFER_H

#include "hlo/base/text.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct flat_table {
  byte_string file;
  size_t at; /* 0 for a table that is absent. */
  size_t offsets, field_count;
} flat_table;

/* Empty if its field is absent. */
typedef struct flat_vector {
  byte_string file;
  size_t at, count, item_size;
} flat_vector;

enum { FLAT_REFERENCE = 4 }; /* The item size of tables and strings. */

/* Whether the file starts with a table that has at least so many fields. Never raises. */
bool flat_has_root(byte_string file, size_t field_count);
flat_table flat_root(byte_string file);

/* An absent field is 0. */
uint8_t flat_byte(flat_table table, size_t field);
flat_table flat_child(flat_table table, size_t field);
flat_vector flat_list(flat_table table, size_t field, size_t item_size);

uint32_t flat_number_at(flat_vector vector, size_t index);
flat_table flat_table_at(flat_vector vector, size_t index);
byte_string flat_string_at(flat_vector vector, size_t index);

#endif
