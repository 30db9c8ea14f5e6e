/* Compaction and the numbering of distinct keys, against plain loops. */
#include "interp/fast/kernels/selection.h"
#include "tests/kernels/harness.h"

#include <math.h>

static array_view fresh(hlo_type type, int_list dims) {
  array_view view;
  view_set_dense(&view, NULL, type, dims.at, (int)dims.count);
  view.data = test_buffer((size_t)view_element_count(&view) * type_size(type));
  return view;
}

static void run(const array_kernel *kernel, const kernel_context *context,
                const array_view *operands, const array_view *results) {
  kernel->run(kernel, context, &(kernel_call){.operands = operands, .results = results});
}

static void check_compaction(uint64_t *seed, const kernel_context *context) {
  int64_t length = random_between(seed, 0, PICK(seed, 70, 700, 30000, 30000, 600000));
  int64_t lines = length > 30000 ? 1 : PICK(seed, 1, 1, 3),
          size = PICK(seed, 1, 1, 2, 2, 4, 4, 8, 8, 3, 6, 12, 16, 28, 32);
  int64_t held = PICK(seed, length, length, length + 3, length / 2, 0);
  int64_t percent = PICK(seed, 0, 1, 8, 50, 97, 100), total = 0;
  array_view in[] = {fresh(HLO_PRED, INTS(length)), fresh(HLO_S32, INTS(TALLY_LENGTH)),
                     fresh(HLO_U8, INTS(lines, held, size))};
  uint8_t *mask = in[0].data;
  for (int64_t i = 0; i < length; i++) total += mask[i] = random_between(seed, 0, 99) < percent;
  fill_values(seed, HLO_U8, in[2].data, lines * held * size, ANY_BITS);
  run(&tally_kernel, context, in, &in[1]);
  cr_assert_eq(((int32_t *)in[1].data)[TALLY_PARTS], total);

  array_view positions = fresh(HLO_S32, INTS(total)),
             kept = fresh(HLO_U8, INTS(lines, total, size));
  run(&positions_kernel, context, in, &positions);
  run(&compress_kernel, context, in, &kept);
  int64_t wrong = 0;
  for (int64_t i = 0, next = 0; i < length; next += mask[i++]) {
    if (!mask[i]) continue;
    wrong += ((int32_t *)positions.data)[next] != i;
    for (int64_t line = 0; line < lines; line++)
      wrong +=
          !!memcmp(element_at(kept.data, line * total + next, (size_t)size),
                   held ? element_at(in[2].data, line * held + lesser(i, held - 1), (size_t)size)
                        : (char[32]){0},
                   (size_t)size);
  }
  cr_assert_eq(wrong, 0, "on %s", context->isa->name);
}

KERNEL_TEST(selection, keeps_what_the_mask_holds) {
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++)
    for (int i = 0; i < 150; i++) {
      arena_mark mark = arena_position(scratch());
      kernel_context context = test_context(*isa, 1 + i % 3);
      check_compaction(seed, &context);
      arena_rewind(scratch(), mark);
    }
}

/* Key i is choices[i] * step, which wraps but keeps choices apart. As a float, choice 0 is NaN. */
static void check_distinct(uint64_t *seed, hlo_type type, int64_t length, int64_t range,
                           uint64_t step) {
  array_view keys = fresh(type, INTS(length)),
             out[] = {fresh(HLO_PRED, INTS(length)), fresh(HLO_S32, INTS(length))};
  int64_t *choices = NEW_ARRAY(scratch(), int64_t, (size_t)length);
  bool is_float = type_is(type, KIND_FLOAT);
  for (int64_t i = 0; i < length; i++) {
    choices[i] = random_between(seed, 0, range - 1);
    scalar key = {.u = (uint64_t)choices[i] * step};
    if (is_float) key.f = choices[i] ? (double)choices[i] : NAN;
    scalar_store(type, keys.data, i, key);
  }
  kernel_context context = test_context(test_isas()[0], 2);
  run(&distinct_kernel, &context, &keys, out);
  int64_t *seen_as = NEW_ARRAY(scratch(), int64_t, (size_t)range), count = 0, wrong = 0;
  for (int64_t i = 0; i < length; i++) {
    bool is_first = !seen_as[choices[i]] || (is_float && !choices[i]);
    if (is_first) seen_as[choices[i]] = ++count;
    wrong += ((uint8_t *)out[0].data)[i] != is_first ||
             ((int32_t *)out[1].data)[i] != seen_as[choices[i]] - 1;
  }
  cr_assert_eq(wrong, 0);
}

KERNEL_TEST(selection, numbers_keys_by_first_appearance) {
  for (int i = 0; i < 60; i++) {
    hlo_type type = (hlo_type)PICK(seed, HLO_U32, HLO_U64, HLO_F32, HLO_F64);
    check_distinct(seed, type, random_between(seed, 0, PICK(seed, 5, 900, 90000)),
                   PICK(seed, 1, 7, 3000, 200000),
                   (uint64_t)PICK(seed, 1, 4096, type == HLO_U64 ? INT64_C(1) << 32 : 77));
  }
}

KERNEL_TEST(selection, numbers_close_keys_of_either_sign) {
  for (int i = 0; i < 20; i++)
    check_distinct(seed, (hlo_type)PICK(seed, HLO_S32, HLO_S64, HLO_U32, HLO_U64),
                   random_between(seed, 1, 9000), PICK(seed, 2, 700, 5000),
                   (uint64_t)PICK(seed, -1, -3, 1, INT32_MAX));
}

KERNEL_TEST(selection, survives_keys_that_all_collide) {
  /* The inverse of the first multiplier. */
  check_distinct(seed, HLO_U64, 300000, 200000, UINT64_C(0xf1de83e19937733d));
}
