#include "tests/kernels/harness.h"

enum { BATCH, ROWS, DEPTH, COLUMNS, GROUPS, ROLES };

typedef struct dimension_roles {
  int64_t sizes[ROLES][2];
  int counts[ROLES];
} dimension_roles;

/* Puts the dimensions of some roles in random places. Free ones keep their order. */
static const char *arranged(uint64_t *seed, const dimension_roles *roles, int_list wanted,
                            hlo_type type, int64_t places[ROLES][2]) {
  int64_t order[] = {0, 1, 2, 3, 4, 5, 6}, dims[7];
  int rank = 0, next = 0;
  for (size_t i = 0; i < wanted.count; i++) rank += roles->counts[wanted.at[i]];
  shuffle(seed, order, rank);
  for (size_t i = 0; i < wanted.count; i++) {
    int64_t role = wanted.at[i], *own = order + next;
    if ((role == ROWS || role == COLUMNS) && roles->counts[role] == 2 && own[0] > own[1]) {
      int64_t held = own[0];
      own[0] = own[1], own[1] = held;
    }
    for (int d = 0; d < roles->counts[role]; d++)
      dims[places[role][d] = order[next++]] = roles->sizes[role][d];
  }
  return shape_text(type, dims, rank);
}

static int append_role(int64_t *dims, int rank, const dimension_roles *roles, int role, int count) {
  for (int d = 0; d < count; d++) dims[rank++] = roles->sizes[role][d];
  return rank;
}

/* Group sizes are small integers: some negative, some zero, and their sum short or long. */
static void check_ragged(uint64_t *seed, dimension_roles roles, int mode, operand_editor *edit) {
  static const hlo_type pairs[][2] = {{HLO_F32, HLO_F32},
                                      {HLO_F64, HLO_F64},
                                      {HLO_BF16, HLO_F32},
                                      {HLO_S8, HLO_S32},
                                      {HLO_C64, HLO_C64}};
  const hlo_type *types = pairs[random_bits(seed) % COUNT_OF(pairs)];
  int ragged = (int)random_between(seed, 0, roles.counts[mode] - 1);
  int64_t left[ROLES][2], right[ROLES][2], dims[8];
  const char *lhs = arranged(seed, &roles, INTS(BATCH, ROWS, DEPTH), types[0], left);
  int_list right_roles = INTS(BATCH, DEPTH, COLUMNS, GROUPS);
  right_roles.count -= mode != ROWS;
  const char *rhs = arranged(seed, &roles, right_roles, types[0], right);
  int rank = 0;
  if (PICK(seed, 0, 1) && (mode != DEPTH || !ragged)) {
    if (mode != BATCH) rank = append_role(dims, rank, &roles, BATCH, roles.counts[BATCH]);
    rank = append_role(dims, rank, &roles, mode, ragged);
  }
  const char *sizes = shape_text((hlo_type)PICK(seed, HLO_S32, HLO_S64, HLO_U8), dims,
                                 append_role(dims, rank, &roles, GROUPS, 1));
  rank = append_role(dims, 0, &roles, GROUPS, mode == DEPTH);
  for (int role = BATCH; role <= COLUMNS; role++)
    if (role != DEPTH) rank = append_role(dims, rank, &roles, role, roles.counts[role]);
  check_kernel_after(
      seed, SMALL_INTEGERS,
      FORMAT(
          "ENTRY e { a = %s parameter(0) b = %s parameter(1) g = %s parameter(2) ROOT c = %s "
          "ragged-dot(a, b, g), lhs_batch_dims=%s, rhs_batch_dims=%s, lhs_contracting_dims=%s, "
          "rhs_contracting_dims=%s, lhs_ragged_dims={%ld}, rhs_group_dims=%s }",
          lhs, rhs, sizes, shape_text(types[1], dims, rank),
          list_text(left[BATCH], roles.counts[BATCH]), list_text(right[BATCH], roles.counts[BATCH]),
          list_text(left[DEPTH], roles.counts[DEPTH]), list_text(right[DEPTH], roles.counts[DEPTH]),
          (long)left[mode][ragged], list_text(right[GROUPS], mode == ROWS)),
      edit);
}

KERNEL_TEST(ragged_dot, takes_any_dimension_numbers) {
  for (int round = 0; round < 300; round++) {
    int mode = round % 3;
    dimension_roles roles;
    for (int role = 0; role < ROLES; role++) {
      roles.counts[role] = role == GROUPS ? 1 : (int)random_between(seed, role == mode, 2);
      for (int d = 0; d < 2; d++)
        roles.sizes[role][d] =
            random_between(seed, round % 10 > 0, role == mode && mode != BATCH ? 12 : 4);
    }
    check_ragged(seed, roles, mode, NULL);
  }
}

static void enlarge_groups(uint64_t *seed, hlo_literal *const *operands) {
  for (int64_t i = 0; i < shape_element_count(&operands[2]->shape); i++)
    literal_set(operands[2], i, (scalar){.s = PICK(seed, 0, 1, 7, 40, 90)});
}

KERNEL_TEST(ragged_dot, takes_groups_of_very_different_sizes) {
  for (int round = 0; round < 8; round++) {
    int mode = round % 2 ? ROWS : DEPTH;
    dimension_roles roles = {{{0}, {50}, {50}, {70}, {7}}, {0, 1, 1, 1, 1}};
    roles.sizes[mode][0] = 200;
    check_ragged(seed, roles, mode, enlarge_groups);
  }
}
