/* Attention, against the reference's plain dots and softmax. */
#include "tests/fast/agreement.h"
#include "tests/fast/measured.h"

#include "hlo/literal.h"

#include <math.h>
#include <string.h>

typedef struct attention_case {
  int queries, keys, features;
  int lead;           /* Query i sees the keys up to i + lead, */
  int window;         /* and no more than so many. */
  const char *hidden; /* What stands for the other scores. */
  const char *top;    /* Subtracted before the exponential: "tops", or "ones" for no softmax. */
  hlo_type cache;
  double poison; /* If not 0, it is put in the last key, or in the last value. */
  bool poisons_values;
  bool adds_mask;
} attention_case;

enum { HEADS = 2, GROUP = 2 };

/* The keys and values have a dynamic length. */
static const char *attention_text(const attention_case *c) {
  const char *rows = FORMAT("[%d,%d,%d]", HEADS, c->queries, GROUP);
  const char *all = FORMAT("[%d,%d,%d,<=2000]", HEADS, c->queries, GROUP);
  const char *plane = FORMAT("[%d,2000]", c->queries),
             *full = FORMAT("[%d,%d,%d,2000]", HEADS, c->queries, GROUP);
  const char *cache = FORMAT("[2000,%d,%d]", HEADS, c->features), *cut = FORMAT("[<=%s", cache + 1);
  const char *type = type_name(c->cache);
  const char *scores = FORMAT(
      "q = f32[%d,%d,%d,%d] parameter(0)  k = %s%s parameter(1)  v = %s%s parameter(2)\n"
      "n = s32[] parameter(3)\n"
      "cut_k = %s%s set-dimension-size(k, n), dimensions={0}  wide_k = f32%s convert(cut_k)\n"
      "cut_v = %s%s set-dimension-size(v, n), dimensions={0}  wide_v = f32%s convert(cut_v)\n"
      "scores = f32%s dot(q, wide_k), lhs_batch_dims={1}, rhs_batch_dims={1},\n"
      "  lhs_contracting_dims={3}, rhs_contracting_dims={2}\n",
      c->queries, HEADS, GROUP, c->features, type, cache, type, cache, type, cut, cut, type, cut,
      cut, all);
  const char *mask = FORMAT(
      "i = s32%s iota(), iota_dimension=0  j = s32%s iota(), iota_dimension=1  gap = subtract(j, "
      "i)\n"
      "most = s32[] constant(%d)  mosts = s32%s broadcast(most), dimensions={}\n"
      "least = s32[] constant(%d)  leasts = s32%s broadcast(least), dimensions={}\n"
      "early = compare(gap, mosts), direction=LE  late = compare(gap, leasts), direction=GT\n"
      "shown = and(early, late)  mask = pred%s broadcast(shown), dimensions={1,3}\n"
      "fill = f32[] constant(%s)  fills = f32%s broadcast(fill), dimensions={}\n"
      "nought = f32[] constant(0)  noughts = f32%s broadcast(nought), dimensions={}\n"
      "bias = select(mask, noughts, fills)  masked = f32%s %s\n",
      plane, plane, c->lead, plane, c->lead - c->window, plane, full, c->hidden, full, full, all,
      c->adds_mask ? "add(scores, bias)" : "select(mask, scores, fills)");
  return FORMAT(
      SUM_AND_MAX
      "ENTRY e { %s%s lowest = f32[] constant(-inf)  zero = f32[] constant(0)\n"
      "one = f32[] constant(1)  ones = f32%s broadcast(one), dimensions={}\n"
      "top = f32%s reduce(masked, lowest), dimensions={3}, to_apply=max\n"
      "tops = f32%s broadcast(top), dimensions={0,1,2}\n"
      "lowered = f32%s subtract(masked, %s)  powers = exponential(lowered)\n"
      "total = f32%s reduce(powers, zero), dimensions={3}, to_apply=sum\n"
      "totals = f32%s broadcast(total), dimensions={0,1,2}  p = f32%s divide(powers, totals)\n"
      "ROOT mixed = f32[%d,%d,%d,%d] dot(p, wide_v), lhs_batch_dims={0}, rhs_batch_dims={1},\n"
      "  lhs_contracting_dims={3}, rhs_contracting_dims={0} }",
      scores, mask, full, rows, full, all, c->top, rows, full, all, HEADS, c->queries, GROUP,
      c->features);
}

/* Returns the most memory that it held. */
static uint64_t check_attention(uint64_t *seed, attention_case c) {
  hlo_literal *arguments[4] = {
      random_literal(seed, HLO_F32, (int64_t[]){c.queries, HEADS, GROUP, c.features}, 4)};
  for (int i = 1; i < 3; i++)
    arguments[i] = random_literal(seed, c.cache, (int64_t[]){2000, HEADS, c.features}, 3);
  arguments[3] = literal_of(FORMAT("s32[] %d", c.keys));
  if (c.poison != 0)
    scalar_store(c.cache, arguments[1 + c.poisons_values]->data, c.keys * HEADS * c.features - 1,
                 (scalar){.f = c.poison});
  uint64_t peak;
  const char *source = attention_text(&c);
  const char *kinds = expect_close_everywhere(source, arguments, 2e-5, &peak);
  cr_assert(strstr(kinds, "attention") && !strstr(kinds, "dot"), "ran %s for %s", kinds, source);
  return peak;
}

static const attention_case causal = {
    .features = 8, .window = 9999, "-inf", "tops", .cache = HLO_F32};

TRAPPED_TEST(attention, takes_any_sizes) {
  static const int sizes[][3] = {{1, 0, 8},   {7, 0, 8},    {1, 1, 8},
                                 {9, 1, 5},   {1, 600, 64}, {4, 300, 70},
                                 {5, 64, 16}, {70, 70, 33}, {30, 333, 80}};
  for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
    attention_case c = causal;
    c.queries = sizes[i / 2][0], c.keys = sizes[i / 2][1], c.features = sizes[i / 2][2];
    c.lead = c.keys - c.queries;
    if (i % 2) c.cache = HLO_BF16, c.top = "ones";
    check_attention(seed, c);
  }
}

/* A lead below 0 hides every key from the first rows, and one past the keys and the window from
 * all.
 */
TRAPPED_TEST(attention, skips_only_what_cannot_count) {
  static const int masks[][2] = {{0, 9999}, {-2, 9999}, {63, 9999}, {140, 12},
                                 {199, 72}, {169, 40},  {300, 5}};
  static const char *const fills[] = {"-inf", "-1e9", "-5", "nan"};
  for (size_t i = 0; i < 2 * COUNT_OF(masks) * COUNT_OF(fills); i++) {
    attention_case c = causal;
    c.queries = i % 2 ? 30 : 3, c.keys = 200, c.hidden = fills[i / 2 % COUNT_OF(fills)];
    c.lead = masks[i / 2 / COUNT_OF(fills)][0], c.window = masks[i / 2 / COUNT_OF(fills)][1];
    if (random_bits(seed) % 3 == 0) c.top = "ones";
    check_attention(seed, c);
    c.adds_mask = true, c.top = "tops";
    if (i % 2) check_attention(seed, c);
  }
}

TRAPPED_TEST(attention, a_hidden_value_that_is_not_finite_still_shows) {
  for (int i = 0; i < 16; i++) {
    attention_case c = causal;
    c.queries = i & 1 ? 30 : 1, c.keys = 200;
    c.poison = i & 2 ? NAN : INFINITY, c.poisons_values = i & 4, c.adds_mask = i & 8;
    check_attention(seed, c);
  }
}

TRAPPED_TEST(attention, a_huge_score_outweighs_an_added_mask) {
  attention_case c = causal;
  c.queries = 30, c.keys = 200, c.hidden = "-1e9", c.adds_mask = true, c.poison = 1e20;
  check_attention(seed, c);
}

TRAPPED_TEST(attention, holds_neither_the_scores_nor_the_mask) {
  attention_case c = causal;
  c.queries = 500, c.keys = 1000, c.features = 2;
  cr_expect_lt(check_attention(seed, c), 500 * 1000 * sizeof(float) / 3);
}
