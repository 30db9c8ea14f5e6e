#include "tests/kernels/harness.h"

/* The shapes and dimension numbers that a gather and a scatter share, as text. */
typedef struct indexing_case {
  const char *operand, *indices, *stack;
  const char *window_dims, *collapsed, *index_map, *operand_batching, *index_batching, *slice_sizes;
  int vector_dim;
} indexing_case;

static indexing_case random_case(uint64_t *seed, hlo_type type) {
  int rank = (int)random_between(seed, 1, 3), batch_rank = (int)random_between(seed, 0, 2);
  int64_t batch[2] = {PICK(seed, 0, 1, 3, 3, 7, 7, 300), PICK(seed, 1, 2, 3)};
  int64_t dims[3], slice[3], window[3], collapsed[3], map[3], batching = -1;
  int window_rank = 0, collapsed_count = 0, map_count = 0;
  if (batch_rank == 2 && PICK(seed, 0, 1)) batching = random_between(seed, 0, rank - 1);
  for (int d = 0; d < rank; d++) {
    dims[d] = d == batching ? batch[1] : random_between(seed, 1, d == rank - 1 ? 30 : 5);
    slice[d] = 1;
    if (d == batching) continue;
    if (PICK(seed, 0, 1, 1)) map[map_count++] = d;
    if (PICK(seed, 0, 1))
      collapsed[collapsed_count++] = d;
    else
      window[window_rank++] = slice[d] =
          PICK(seed, 0, 1) ? dims[d] : random_between(seed, 1, dims[d]);
  }
  shuffle(seed, map, map_count);

  int64_t stack[5], window_dims[3], indices[3];
  for (int d = 0, w = 0; d < batch_rank + window_rank; d++)
    if (w < window_rank && (d - w == batch_rank || PICK(seed, 0, 0, 1)))
      window_dims[w] = d, stack[d] = window[w++];
    else
      stack[d] = batch[d - w];
  int vector_dim = (int)random_between(seed, 0, batch_rank);
  bool is_implicit = vector_dim == batch_rank && map_count == 1 && PICK(seed, 0, 1);
  for (int d = 0; d <= batch_rank; d++)
    indices[d] = d == vector_dim ? map_count : batch[d - (d > vector_dim)];
  return (indexing_case){shape_text(type, dims, rank),
                         shape_text((hlo_type)PICK(seed, HLO_S32, HLO_S64, HLO_U8, HLO_U64),
                                    indices, batch_rank + !is_implicit),
                         shape_text(type, stack, batch_rank + window_rank),
                         list_text(window_dims, window_rank),
                         list_text(collapsed, collapsed_count),
                         list_text(map, map_count),
                         list_text(&batching, batching >= 0),
                         list_text(&(int64_t){1 + (vector_dim <= 1)}, batching >= 0),
                         list_text(slice, rank),
                         vector_dim};
}

KERNEL_TEST(indexing, gather_clamps_its_windows) {
  for (int round = 0; round < 400; round++) {
    indexing_case c = random_case(seed, (hlo_type)PICK(seed, HLO_F32, HLO_U8, HLO_S64, HLO_U16));
    check_kernel(seed, round % 4 ? SMALL_INTEGERS : ANY_BITS,
                 FORMAT("ENTRY e { x = %s parameter(0) i = %s parameter(1) ROOT y = %s gather(x, "
                        "i), offset_dims=%s, "
                        "collapsed_slice_dims=%s, start_index_map=%s, operand_batching_dims=%s, "
                        "start_indices_batching_dims=%s, index_vector_dim=%d, slice_sizes=%s }",
                        c.operand, c.indices, c.stack, c.window_dims, c.collapsed, c.index_map,
                        c.operand_batching, c.index_batching, c.vector_dim, c.slice_sizes));
  }
}

KERNEL_TEST(indexing, scatter_applies_windows_in_order_and_skips_those_outside) {
  for (int round = 0; round < 500; round++) {
    hlo_type type = (hlo_type)PICK(seed, HLO_F32, HLO_F64, HLO_S32, HLO_S64, HLO_BF16);
    indexing_case c = random_case(seed, type);
    const char *name = type_name(type);
    const char *combiner =
        round % 4
            ? binary_text("f", type, ARGS("subtract(a, b)", "add(a, b)", "add(b, a)")[round % 3])
            : FORMAT("f { a = %s[] parameter(0) ROOT b = %s[] parameter(1) }\n", name, name);
    check_kernel(seed, round % 5 ? SMALL_INTEGERS : ANY_BITS,
                 FORMAT("%s ENTRY e { x = %s parameter(0) i = %s parameter(1) u = %s parameter(2) "
                        "ROOT y = scatter(x, i, u), "
                        "update_window_dims=%s, inserted_window_dims=%s, "
                        "scatter_dims_to_operand_dims=%s, input_batching_dims=%s, "
                        "scatter_indices_batching_dims=%s, index_vector_dim=%d, to_apply=f }",
                        combiner, c.operand, c.indices, c.stack, c.window_dims, c.collapsed,
                        c.index_map, c.operand_batching, c.index_batching, c.vector_dim));
  }
}

KERNEL_TEST(indexing, places_single_elements_by_two_indices) {
  for (int round = 0; round < 24; round++) {
    hlo_type type = (hlo_type)PICK(seed, HLO_F32, HLO_S32, HLO_F64);
    const char *name = type_name(type), *map = PICK(seed, 0, 1) ? "{0,1}" : "{1,0}";
    int count = round < 4 ? 9000 : 50, vector_dim = round % 2;
    const char *operands =
        FORMAT("ENTRY e { x = %s[4,6] parameter(0) i = %s[%d,%d] parameter(1)", name,
               PICK(seed, 0, 1) ? "s32" : "s64", vector_dim ? count : 2, vector_dim ? 2 : count);
    check_kernel(seed, SMALL_INTEGERS,
                 FORMAT("%s ROOT y = gather(x, i), offset_dims={}, collapsed_slice_dims={0,1}, "
                        "start_index_map=%s, index_vector_dim=%d, slice_sizes={1,1} }",
                        operands, map, vector_dim));
    check_kernel(seed, SMALL_INTEGERS,
                 FORMAT("%s %s u = %s[%d] parameter(2) ROOT y = scatter(x, i, u), "
                        "update_window_dims={}, inserted_window_dims={0,1}, "
                        "scatter_dims_to_operand_dims=%s, index_vector_dim=%d, to_apply=f }",
                        binary_text("f", type, round % 3 ? "add(a, b)" : "subtract(a, b)"),
                        operands, name, count, map, vector_dim));
  }
}

KERNEL_TEST(indexing, histograms_count_alike_on_any_threads) {
  for (int round = 0; round < 4; round++) {
    hlo_type type = round % 2 ? HLO_S32 : HLO_S64;
    const char *name = type_name(type);
    check_kernel(seed, SMALL_INTEGERS,
                 FORMAT("%s ENTRY e { x = %s[3] parameter(0) i = %s[30000] parameter(1) "
                        "u = %s[30000] parameter(2) ROOT y = scatter(x, i, u), "
                        "update_window_dims={}, inserted_window_dims={0}, "
                        "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=f }",
                        binary_text("f", type, "add(a, b)"), name, round / 2 ? "s64" : "s32",
                        name));
  }
}
