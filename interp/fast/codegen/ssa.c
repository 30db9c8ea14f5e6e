/* Builds the instructions that have a place in the code: memory accesses, calls and control. */
#include "interp/fast/codegen/processor.h"
#include "interp/fast/kernels/strides.h"

enum {
  MAX_VALUES = 1 << 15,
  MAX_PHIS = 512,
  MAX_DEPTH = 96,
  BUCKETS = 1 << 10,
  MAX_LOCAL_BYTES = 1 << 20
};

static ssa_scope *scope_of(const ssa *f, ssa_value v) { return &f->scopes.at[ssa_at(f, v)->scope]; }

static ssa_value append(ssa *f, ssa_instruction made, uint32_t scope) {
  if (f->values.count >= MAX_VALUES) fail(HLO_LIMIT, "too much code to generate");
  ssa_value v = (ssa_value)f->values.count;
  made.scope = scope;
  made.range = ssa_range_of(f, &made);
  PUSH(scratch(), f->values, made);
  if (made.op > SSA_ARGUMENT) PUSH(scratch(), f->scopes.at[scope].code, v);
  return v;
}

static ssa_value append_here(ssa *f, ssa_instruction made) { return append(f, made, f->current); }

void ssa_start(ssa *f, const processor *target) {
  *f = (ssa){.target = target, .buckets = NEW_ARRAY(scratch(), ssa_value, BUCKETS)};
  PUSH(scratch(), f->scopes, (ssa_scope){.is_open = true});
  PUSH(scratch(), f->values, (ssa_instruction){0});
  f->locals = ssa_new_argument(f);
}

static bool are_alike(const ssa_instruction *a, const ssa_instruction *b) {
  return a->op == b->op && a->number == b->number && !memcmp(a->in, b->in, sizeof a->in) &&
         a->condition == b->condition && ssa_same_type(a->type, b->type) && a->area == b->area &&
         a->extent == b->extent && a->is_signed == b->is_signed;
}

ssa_value ssa_pure(ssa *f, ssa_instruction made) {
  const uint64_t mixer = 0x9e3779b97f4a7c15;
  uint64_t hash = ((uint64_t)made.number * mixer >> 32) + made.op + 64 * made.area;
  uint32_t depth = 0, scope = f->current;
  if (made.op == SSA_LOAD) depth = f->scopes.at[f->areas.at[made.area].scope].depth;
  for (int i = 0; i < SSA_OPERANDS; i++) {
    hash = (hash + made.in[i]) * mixer;
    if (scope_of(f, made.in[i])->depth > depth) depth = scope_of(f, made.in[i])->depth;
  }
  ssa_value *bucket = &f->buckets[(hash >> 40) % BUCKETS];
  for (ssa_value v = *bucket; v; v = ssa_at(f, v)->next_alike)
    if (are_alike(ssa_at(f, v), &made) && ssa_scope_is_visible(f, ssa_at(f, v)->scope)) return v;
  while (f->scopes.at[scope].is_loop && f->scopes.at[scope].depth > depth)
    scope = f->scopes.at[scope].outer;
  made.next_alike = *bucket;
  return *bucket = append(f, made, made.op == SSA_CONSTANT ? 0 : scope);
}

ssa_value ssa_constant(ssa *f, ssa_type type, int64_t number) {
  if (!type.width) return 0;
  if (type.width == 4) number = (int32_t)number;
  return ssa_pure(f, (ssa_instruction){.op = SSA_CONSTANT, .type = type, .number = number});
}

ssa_value ssa_new_argument(ssa *f) {
  int64_t index = (int64_t)f->argument_count++;
  return append(f, (ssa_instruction){.op = SSA_ARGUMENT, .type = SSA_WORD, .number = index}, 0);
}

uint32_t ssa_new_area(ssa *f, ssa_area area) {
  PUSH(scratch(), f->areas, area);
  return (uint32_t)f->areas.count - 1;
}

uint32_t ssa_area_renewed(ssa *f, uint32_t area) {
  ssa_area renewed = f->areas.at[area];
  renewed.scope = f->current;
  return ssa_new_area(f, renewed);
}

uint32_t ssa_leave_loops(ssa *f, uint32_t scope) {
  uint32_t current = f->current;
  while (f->scopes.at[f->current].is_loop && f->current > scope)
    f->current = f->scopes.at[f->current].outer;
  return current;
}

uint32_t ssa_local_area(ssa *f, int64_t size, int unit) {
  int64_t start = (int64_t)f->local_size;
  if (size > MAX_LOCAL_BYTES - start) fail(HLO_LIMIT, "too much memory for generated code");
  f->local_size += (size_t)round_up(size, 64);
  return ssa_new_area(f, (ssa_area){f->locals, 0, start, size, unit, f->current});
}

/* `made` has all but its place. `bytes` is how many it touches. */
static ssa_instruction placed(ssa *f, ssa_instruction made, ssa_place at, int64_t bytes) {
  ssa_area area = f->areas.at[at.area];
  int64_t known;
  if (ssa_is_constant(f, at.index, &known)) {
    at.offset = (int64_t)((uint64_t)at.offset + (uint64_t)known);
    at.index = 0;
  }
  made.area = at.area;
  made.in[0] = area.base;
  if (at.offset >= 0 && at.offset <= area.size / area.unit) {
    made.in[1] = at.index;
    made.number = area.start + at.offset * area.unit;
    if (ssa_is_in_bounds(f, &made)) return made;
  }
  ssa_value index = at.index ? ssa_with_number(f, SSA_ADD, at.index, at.offset)
                             : ssa_constant(f, SSA_WORD, at.offset);
  ssa_value last = area.last;
  if (!last) last = ssa_constant(f, SSA_WORD, (area.size - bytes) / area.unit);
  made.in[1] = ssa_binary(f, SSA_MIN_UNSIGNED, index, last);
  made.number = area.start;
  if (!ssa_is_in_bounds(f, &made)) fail(HLO_UNSUPPORTED, "an access cannot be kept in bounds");
  return made;
}

ssa_value ssa_load(ssa *f, ssa_type type, ssa_place from, bool is_signed) {
  int unit = f->areas.at[from.area].unit;
  ssa_instruction made = {.op = SSA_LOAD,
                          .type = type,
                          .extent = (uint32_t)unit,
                          .is_signed = is_signed && unit < type.width};
  return ssa_pure(f, placed(f, made, from, unit * type.lanes));
}

void ssa_store(ssa *f, ssa_place to, ssa_value value) {
  int unit = f->areas.at[to.area].unit;
  ssa_instruction made = {.op = SSA_STORE, .extent = (uint32_t)unit, .in[2] = value};
  append_here(f, placed(f, made, to, unit * ssa_type_of(f, value).lanes));
}

ssa_value ssa_address(ssa *f, ssa_place at, int64_t extent) {
  ssa_instruction made = {.op = SSA_ADDRESS, .type = SSA_WORD, .extent = (uint32_t)extent};
  if (extent > INT32_MAX) fail(HLO_LIMIT, "too much memory for generated code");
  return append_here(f, placed(f, made, at, extent));
}

void ssa_call(ssa *f, const tile_kernel *kernel, const ssa_value *addresses, int64_t count) {
  ssa_instruction made = {.op = SSA_CALL};
  made.in[0] = ssa_constant(f, SSA_WORD, (int64_t)(intptr_t)kernel);
  for (int i = 0; i < 4; i++)
    made.in[1 + i] = addresses[i] ? addresses[i] : ssa_constant(f, SSA_WORD, 0);
  made.in[5] = ssa_constant(f, SSA_WORD, count);
  append_here(f, made);
  f->scopes.at[f->current].work += (16 + count) * greater(kernel->cost, 1);
}

static void open_scope(ssa *f, bool is_loop) {
  if (f->scopes.at[f->current].depth >= MAX_DEPTH) fail(HLO_LIMIT, "too deep for generated code");
  ssa_scope opened = {.outer = f->current,
                      .depth = f->scopes.at[f->current].depth + 1,
                      .is_open = true,
                      .is_loop = is_loop};
  f->current = (uint32_t)f->scopes.count;
  PUSH(scratch(), f->scopes, opened);
}

static void close_scope(ssa *f) {
  ssa_scope *closed = &f->scopes.at[f->current], *outer = &f->scopes.at[closed->outer];
  for (size_t i = 0; i < closed->code.count; i++) PUSH(scratch(), outer->code, closed->code.at[i]);
  outer->work += closed->work;
  closed->is_open = false;
  f->current = closed->outer;
}

static void append_phis(ssa *f, ssa_value *values, const ssa_value *others, size_t count) {
  if (count > MAX_PHIS) fail(HLO_LIMIT, "too much state for generated code");
  for (size_t i = 0; i < count; i++) {
    if (others && others[i] == values[i]) continue;
    values[i] = append_here(f, (ssa_instruction){.op = SSA_PHI,
                                                 .type = ssa_type_of(f, values[i]),
                                                 .in = {values[i], others ? others[i] : 0}});
  }
}

void ssa_loop(ssa *f, ssa_value *values, size_t count) {
  open_scope(f, true);
  append_here(f, (ssa_instruction){.op = SSA_LOOP});
  append_phis(f, values, NULL, count);
}

void ssa_exit_unless(ssa *f, ssa_value truth) {
  ssa_instruction made = {.op = SSA_EXIT};
  ssa_test(f, truth, &made);
  append_here(f, made);
}

ssa_value ssa_exit_unless_below(ssa *f, ssa_value counter, int32_t limit) {
  ssa_type type = ssa_type_of(f, counter);
  ssa_value end = ssa_constant(f, type, limit);
  append_here(f, (ssa_instruction){.op = SSA_EXIT, .condition = IS_BELOW, .in = {counter, end}});
  return append_here(
      f, (ssa_instruction){.op = SSA_COUNTER, .type = type, .in = {counter}, .number = limit});
}

void ssa_repeat(ssa *f, ssa_value *phis, const ssa_value *next, size_t count) {
  const ssa_scope *body = &f->scopes.at[f->current];
  for (size_t i = 0; i < count; i++) f->values.at[phis[i]].in[1] = next[i];
  append_here(
      f, (ssa_instruction){.op = SSA_REPEAT, .number = (int64_t)body->code.count + body->work});
  close_scope(f);
  append_phis(f, phis, NULL, count);
}

/* The arms lie in a scope of their own, so that the one around it can still be added to. */
void ssa_if(ssa *f, ssa_value truth) {
  ssa_instruction made = {.op = SSA_IF};
  ssa_test(f, truth, &made);
  open_scope(f, false);
  append_here(f, made);
  open_scope(f, false);
}

void ssa_else(ssa *f) {
  close_scope(f);
  append_here(f, (ssa_instruction){.op = SSA_ELSE});
  open_scope(f, false);
}

void ssa_end(ssa *f, ssa_value *first, const ssa_value *second, size_t count) {
  close_scope(f);
  close_scope(f);
  append_here(f, (ssa_instruction){.op = SSA_END});
  append_phis(f, first, second, count);
}

void ssa_return(ssa *f, int outcome) {
  append_here(f, (ssa_instruction){.op = SSA_RETURN, .number = outcome});
}
