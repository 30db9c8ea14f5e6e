/* Tiles of arrays that are never whole in memory. */
#include "interp/fast/run/tile_sources.h"

#include "interp/fast/kernels/strides.h"

enum { LINE = 64, PREFETCHED_ROWS = 8, PREFETCHED_BYTES = 256 };

/* Whether the view counts along one dimension at most, as the iota op itself does. */
static bool is_plain_iota(const array_view *view, int64_t *repeat, int64_t *period) {
  *repeat = *period = 1;
  for (int d = view->rank - 1; d >= 0; d--) {
    if (view->strides[d] && (view->strides[d] != 1 || *period > 1)) return false;
    if (view->strides[d]) *period = view->dims[d];
    if (*period == 1) *repeat *= view->dims[d];
  }
  return true;
}

void iota_tile(const array_view *view, int64_t start, int64_t first, int64_t count, char *out) {
  int64_t repeat, period;
  if (start == 0 && is_plain_iota(view, &repeat, &period)) {
    tile_iota(out, view->type, first, count, repeat, period);
    return;
  }
  int64_t length = view->rank ? view->dims[view->rank - 1] : 1, stride = view_last_stride(view, 0);
  for (int64_t done = 0, run; done < count; done += run) {
    run = stride == 0 || stride == 1 ? lesser(count - done, length - (first + done) % length) : 1;
    int64_t value = start + view_offset(view, first + done);
    char *at = element_at(out, done, type_size(view->type));
    if (stride == 1)
      tile_iota(at, view->type, value, run, 1, INT64_MAX);
    else
      tile_iota(at, view->type, value, 1, 1, INT64_MAX);
    if (stride == 0 && run > 1)
      tile_fill(at + type_size(view->type), at, type_size(view->type), run - 1);
  }
}

/* The part of a table along its axis, and the indices into it. */
typedef struct table_rows {
  const char *data;
  const void *indices;
  bool has_long_indices;
  int64_t last, row_size;
  int64_t per_part; /* So many indices refer to one part, and the next ones to the next. */
} table_rows;

ALWAYS_INLINE const char *row_at(table_rows table, int64_t position) {
  int64_t index = table.has_long_indices ? ((const int64_t *)table.indices)[position]
                                         : ((const int32_t *)table.indices)[position];
  if (__builtin_expect((uint64_t)index > (uint64_t)table.last, 0))
    index = index < 0 ? 0 : table.last;
  return table.data + index * table.row_size;
}

/* Constant sizes make each copy a plain move. The first part ends at the index `end`. */
ALWAYS_INLINE void copy_sized_elements(table_rows table, int64_t end, int64_t count, char *out,
                                       int64_t size, bool has_long_indices) {
  table.row_size = size;
  table.has_long_indices = has_long_indices;
  for (int64_t i = 0; i < count; end += table.per_part, table.data += (table.last + 1) * size) {
    int64_t stop = lesser(end, count);
#pragma GCC unroll 4
    for (; i < stop; i++) copy_element(out + i * size, row_at(table, i), (size_t)size);
  }
}

static void copy_elements(table_rows table, int64_t end, int64_t count, char *out) {
  if (table.row_size == 4 && !table.has_long_indices)
    copy_sized_elements(table, end, count, out, 4, false);
  else if (table.row_size == 4)
    copy_sized_elements(table, end, count, out, 4, true);
  else if (table.row_size == 8 && !table.has_long_indices)
    copy_sized_elements(table, end, count, out, 8, false);
  else if (table.row_size == 8)
    copy_sized_elements(table, end, count, out, 8, true);
  else
    copy_sized_elements(table, end, count, out, table.row_size, table.has_long_indices);
}

/* Rows of a few lines are copied without a call. */
ALWAYS_INLINE void copy_row(char *to, const char *from, int64_t bytes) {
  if (bytes % LINE || bytes > PREFETCHED_BYTES)
    memcpy(to, from, (size_t)bytes);
  else
    for (int64_t done = 0; done < bytes; done += LINE) memcpy(to + done, from + done, LINE);
}

/* Each row is two pieces, which may overlap. */
ALWAYS_INLINE void copy_in_pieces(table_rows table, int64_t first, int64_t count, char *out,
                                  int64_t piece) {
  int64_t second = table.row_size - piece;
  for (int64_t i = 0; i < count; i++, out += table.row_size) {
    const char *row = row_at(table, first + i);
    memcpy(out, row, (size_t)piece);
    memcpy(out + second, row + second, (size_t)piece);
  }
}

static void copy_short_rows(table_rows table, int64_t first, int64_t count, char *out) {
  if (table.row_size > 32)
    copy_in_pieces(table, first, count, out, 32);
  else if (table.row_size > 16)
    copy_in_pieces(table, first, count, out, 16);
  else if (table.row_size > 8)
    copy_in_pieces(table, first, count, out, 8);
  else
    copy_in_pieces(table, first, count, out, 4);
}

static void copy_rows(table_rows table, int64_t first_byte, int64_t bytes, char *out) {
  int64_t skipped = first_byte % table.row_size, row = first_byte / table.row_size;
  if (!skipped && table.row_size >= 4 && table.row_size < LINE) {
    int64_t count = bytes / table.row_size;
    copy_short_rows(table, row, count, out);
    row += count, out += count * table.row_size, bytes -= count * table.row_size;
  }
  for (; bytes > 0; row++, skipped = 0) {
    const char *ahead = row_at(table, lesser(row + PREFETCHED_ROWS, table.per_part - 1));
    for (int64_t line = 0; line < lesser(table.row_size, PREFETCHED_BYTES); line += LINE)
      __builtin_prefetch(ahead + line);
    int64_t run = lesser(bytes, table.row_size - skipped);
    copy_row(out, row_at(table, row) + skipped, run);
    out += run;
    bytes -= run;
  }
}

void look_up_tile(const workspace *w, const instruction *lookup, const void *indices, int64_t first,
                  int64_t count, char *out) {
  const array_ref *table = lookup->source, *places = lookup->indices;
  int axis = lookup->axis;
  int64_t size = lookup->element_size, length = w->terms[table->dims[axis]];
  if (!length) {
    memset(out, 0, (size_t)(count * size));
    return;
  }
  int64_t width = terms_count(w, table->dims + axis + 1, table->rank - axis - 1);
  int64_t row_count =
      terms_count(w, places->dims, places->rank) / terms_count(w, table->dims, axis);
  size_t index_size = places->element_size;
  int64_t part = first / (row_count * width), skipped = first % (row_count * width);
  table_rows rows = {array_address(w, table) + part * length * width * size,
                     indices,
                     index_size == 8,
                     length - 1,
                     width * size,
                     row_count};
  if (indices) {
    copy_elements(rows, row_count - skipped, count, out);
    return;
  }
  const char *all_indices = array_address(w, places);
  for (int64_t done = 0, run; done < count; done += run, part++, skipped = 0) {
    run = lesser(count - done, row_count * width - skipped);
    rows.indices = element_at(all_indices, part * row_count, index_size);
    copy_rows(rows, skipped * size, run * size, out + done * size);
    rows.data += length * rows.row_size;
  }
}

void repeated_rows_tile(hlo_type type, const void *values, int64_t rows, int64_t columns,
                        void *out) {
  copy_matrix(type_size(type), (matrix_view){out, columns, 1}, (matrix_view){(void *)values, 1, 0},
              rows, columns);
}
