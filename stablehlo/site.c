/* What a rule asks of its op. */
#include "stablehlo/lowering.h"

const mlir_region *site_region(const site *at, size_t index) {
  if (index >= at->op->regions.count) fail(HLO_INVALID, "%s lacks a region", at->op->name);
  return &at->op->regions.at[index];
}

const hlo_shape *site_type(const site *at, size_t result) {
  if (result >= at->op->results.count) fail(HLO_INVALID, "%s lacks a result", at->op->name);
  return at->op->results.at[result]->type;
}

const hlo_shape *site_bounded_type(const site *at, size_t result) {
  require_bounded_type(site_type(at, result));
  return site_type(at, result);
}

const hlo_shape *site_array(const site *at, size_t operand) {
  return checked_array(at->builder, at->in[operand]);
}

static const mlir_attribute *optional(const site *at, const char *name) {
  mlir_attribute *found = mlir_find(at->op->attributes, name);
  if (found) found->must_be_read = false;
  return found;
}

/* Hints on precision and sharding, a channel's `type`, and top_k's `is_stable`, which it always is.
 */
static bool changes_no_result(const char *name) {
  static const char *const names[] = {"algorithm", "allowed_direction", "group_id",
                                      "is_stable", "precision",         "type"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(name, names[i])) return true;
  return false;
}

void require_attributes_read(const site *at) {
  if (!strcmp(at->rule->name, "custom_call")) return; /* It may have any. */
  for (size_t i = 0; i < at->op->attributes.count; i++) {
    const mlir_attribute *given = &at->op->attributes.at[i];
    if (!given->must_be_read || changes_no_result(given->name)) continue;
    bool is_first = mlir_find(at->op->attributes, given->name) == given;
    mlir_fail(at->lowering->module, given->at, HLO_INVALID, "%s %s `%s`", at->op->name,
              is_first ? "has no attribute" : "repeats the attribute", given->name);
  }
}

const mlir_attribute *site_attribute(const site *at, const char *name) {
  const mlir_attribute *found = optional(at, name);
  if (!found) fail(HLO_INVALID, "%s lacks the attribute `%s`", at->op->name, name);
  return found;
}

int64_t site_integer(const site *at, const char *name) {
  return mlir_integer(at->lowering->module, site_attribute(at, name));
}

int64_t site_integer_or(const site *at, const char *name, int64_t fallback) {
  return optional(at, name) ? site_integer(at, name) : fallback;
}

bool site_flag(const site *at, const char *name) {
  const mlir_attribute *flag = optional(at, name);
  return (flag && flag->kind == MLIR_UNIT) || site_integer_or(at, name, 0);
}

const char *site_text(const site *at, const char *name) {
  return mlir_text(at->lowering->module, site_attribute(at, name));
}

const char *site_text_or(const site *at, const char *name, const char *fallback) {
  return optional(at, name) ? site_text(at, name) : fallback;
}

const hlo_computation *site_callee(const site *at) {
  mlir_attributes names = site_attribute(at, "called_computations")->items;
  if (names.count != 1) fail(HLO_INVALID, "`called_computations` must name one function");
  return lower_computation(at,
                           function_body(at->lowering, mlir_text(at->lowering->module, names.at)));
}

int_list site_list(const site *at, const char *name) {
  const mlir_attribute *given = optional(at, name);
  int_list list = given ? mlir_integers(at->lowering->module, given) : (int_list){0};
  spend_on_bytes(at->lowering, list.count * sizeof *list.at);
  return list;
}

const int64_t *site_list_of(const site *at, const char *name, size_t count) {
  static const int64_t none[1];
  if (count) site_attribute(at, name);
  int_list list = site_list(at, name);
  if (list.count != count)
    fail(HLO_INVALID, "`%s` has %zu entries, but needs %zu", name, list.count, count);
  return count ? list.at : none;
}

const int64_t *site_list_or(const site *at, const char *name, size_t count, int64_t fallback) {
  if (site_list(at, name).count) return site_list_of(at, name, count);
  int64_t *values = NEW_ARRAY(scratch(), int64_t, count);
  for (size_t i = 0; i < count; i++) values[i] = fallback;
  return values;
}

int64_t site_enumerator(const site *at, const char *name, attribute table_row) {
  const attribute_info *row = &attribute_table[table_row];
  const char *word = site_text(at, name);
  for (size_t i = 0; i < COUNT_OF(row->words); i++)
    if (row->words[i] && !strcmp(row->words[i], word)) return (int64_t)i;
  fail(HLO_INVALID, "`%s` cannot be %s", name, word);
}
