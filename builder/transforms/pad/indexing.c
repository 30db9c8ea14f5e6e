/* Ops that take positions at run time, which are held within the actual sizes, not the bounds. */
#include "builder/transforms/pad/padding.h"

/* The last start at which a window of `length` fits; a NULL length is `bound`. */
static hlo_op *last_start(padder *p, const padded *x, int64_t d, hlo_op *length, int64_t bound) {
  return scalar_op(p, OP_SUBTRACT, size_along(p, x, d),
                   length ? length : s32_constant(p->b, bound));
}

/* s32 or s64, whichever holds the indices and the places that they can name. */
static hlo_type index_type(const hlo_op *indices, const hlo_shape *operand) {
  bool is_narrow = type_table[indices->shape->type].bits < 32 || indices->shape->type == HLO_S32;
  return is_narrow && shape_element_count(operand) <= INT32_MAX ? HLO_S32 : HLO_S64;
}

static hlo_op *not_above(padder *p, hlo_op *start, hlo_op *limit) {
  return scalar_op(p, OP_MINIMUM, start, scalar_as(p, limit, start->shape->type));
}

/* A start in a type that all can share. */
static hlo_op *start_along(const pad_site *site, size_t first, int64_t d) {
  hlo_type type = HLO_S32;
  for (size_t i = first; i < site->op->operand_count; i++)
    if (index_type(site->inputs[i]->data, site->inputs[0]->data->shape) == HLO_S64) type = HLO_S64;
  return as_index(site->p->b, site->inputs[first + (size_t)d]->data, type);
}

/* Whether a dimension may lack elements of a window of fixed length, which must then be zeros. */
static bool may_lack(const pad_site *site, int64_t d) {
  const padded *x = site->inputs[0];
  return set_has(x->dirty, d) && read_size_of(site, 0, d) != x->sizes[d];
}

hlo_op *pad_dynamic_slice(pad_site *site) {
  padder *p = site->p;
  const padded *x = site->inputs[0];
  int_list lengths = site->op->slice_sizes;
  hlo_op *starts[MAX_RANK], *held[MAX_RANK] = {0};
  for (int d = 0; d < x->data->shape->rank; d++) {
    starts[d] = start_along(site, 1, d);
    if (x->sizes[d]) starts[d] = not_above(p, starts[d], last_start(p, x, d, NULL, lengths.at[d]));
    if (may_lack(site, d)) held[d] = x->sizes[d];
  }
  site->dirty = x->dirty;
  hlo_op *taken = hlo_dynamic_slice(p->b, x->data, starts, lengths.at, lengths.count);
  return zeroed(p, padded_new(taken, held, UINT32_MAX), UINT32_MAX);
}

/* Where the update is short, what it would cover with padding is read first and written back. */
hlo_op *pad_dynamic_update_slice(pad_site *site) {
  padder *p = site->p;
  const padded *x = fitted_input(site, 0), *update = fitted_input(site, 1);
  const hlo_shape *whole = x->data->shape, *part = update->data->shape;
  hlo_op *starts[MAX_RANK], *written = update->data, *covered = NULL;
  site->dirty = x->dirty;
  if (!shape_element_count(part)) return x->data;
  for (int d = 0; d < whole->rank; d++) {
    hlo_op *start = starts[d] = start_along(site, 2, d), *length = update->sizes[d];
    if (length == x->sizes[d] && part->dims[d] == whole->dims[d]) {
      site->dirty |= update->dirty & only_dimension(d);
      continue;
    }
    if (!length && !x->sizes[d]) continue;
    start = starts[d] = not_above(p, start, last_start(p, x, d, length, part->dims[d]));
    if (!length) continue;
    hlo_op *positions = positions_along(p, part, HLO_S32, d);
    if (site->inputs[1]->sizes[d]) {
      /* At its bound the update may pass the end, so it starts earlier, and is moved to match. */
      start = scalar_op(p, OP_MAXIMUM, start, zero_of(p, start->shape->type));
      starts[d] = not_above(p, start, s32_constant(p->b, whole->dims[d] - part->dims[d]));
      hlo_op *back = scalar_as(p, scalar_op(p, OP_SUBTRACT, starts[d], start), HLO_S32);
      written = window_of(p, written, d, back, (int_range){-part->dims[d], 0}, part->dims[d]);
      positions = hlo_add(p->b, positions, back);
      covered = both_hold(p, covered, hlo_ge(p->b, positions, zero_of(p, HLO_S32)));
    }
    covered = both_hold(p, covered, hlo_lt(p->b, positions, length));
  }
  size_t rank = (size_t)whole->rank;
  if (covered)
    written = hlo_select(p->b, covered, written,
                         hlo_dynamic_slice(p->b, x->data, starts, part->dims, rank));
  return hlo_dynamic_update_slice(p->b, x->data, written, starts, rank);
}

/* ---- Gather and scatter ---- */

/* For each dimension of the operand, the one of the slices that runs along it, or -1. */
static void find_window_dimensions(const indexing_attributes *map, int rank, int64_t *along) {
  uint32_t dropped = dimension_set(map->collapsed_dims) | dimension_set(map->operand_batching);
  for (int d = 0, next = 0; d < rank; d++)
    along[d] = set_has(dropped, d) ? -1 : map->window_dims.at[next++];
}

/* A limit for each entry of `indices`, from one for each dimension of the operand. */
static hlo_op *per_entry(padder *p, hlo_op *indices, const indexing_attributes *map,
                         hlo_op *const *limits) {
  hlo_op *entries[MAX_RANK];
  for (size_t i = 0; i < map->index_map.count; i++) entries[i] = limits[map->index_map.at[i]];
  if (map->index_map.count == 1) return scalar_as(p, entries[0], indices->shape->type);
  hlo_op *vector =
      converted(p->sk, hlo_size_vector(p->b, entries, map->index_map.count), indices->shape->type);
  return broadcast_at_bounds(p->b, vector, indices->shape, &map->index_vector_dim);
}

hlo_op *pad_gather(pad_site *site) {
  padder *p = site->p;
  const padded *x = site->inputs[0], *given = fitted_input(site, 1);
  const hlo_shape *whole = x->data->shape;
  if (!shape_element_count(whole)) return builder_filled(p->b, site->op->shape, 0);
  hlo_op op = static_prototype(p, site->op), *indices = given->data;
  indexing_attributes *map = &op.indexing;
  hlo_op *limits[MAX_RANK], *held[MAX_RANK] = {0}, *has_elements = NULL;
  int64_t along[MAX_RANK];
  find_window_dimensions(map, whole->rank, along);
  bool has_limits = dimension_set(map->index_map) & short_dimensions(x);
  for (int d = 0; d < whole->rank; d++) {
    if (has_limits)
      limits[d] = last_start(p, x, d, NULL, along[d] < 0 ? 1 : map->slice_sizes.at[d]);
    if (!may_lack(site, d) || int_list_find(map->operand_batching, d) >= 0) continue;
    if (along[d] >= 0)
      held[along[d]] = x->sizes[d];
    else
      has_elements = both_hold(p, has_elements, hlo_gt(p->b, x->sizes[d], zero_of(p, HLO_S32)));
  }
  if (has_limits) {
    indices = as_index(p->b, indices, index_type(indices, whole));
    indices = hlo_min(p->b, indices, per_entry(p, indices, map, limits));
  }
  map->indices_are_sorted &= !has_limits && !short_dimensions(given);
  hlo_op *taken = builder_add_on(p->b, &op, OPS(x->data, indices));
  if (has_elements) taken = hlo_select(p->b, has_elements, taken, zero_of(p, whole->type));
  return zeroed(p, padded_new(taken, held, UINT32_MAX), UINT32_MAX);
}

/* A scatter, with its first operand and update standing for all in their sizes. */
typedef struct scattering {
  padder *p;
  hlo_op op;
  size_t count;
  op_vector operands;
  const padded *x, *indices, *updates;
  int64_t along[MAX_RANK];
  hlo_op *limits[MAX_RANK]; /* The last start in each dimension of x; NULL in batching ones. */
} scattering;

/* Whether the windows fit in the dimensions in which they all start at 0. NULL if they do. */
static hlo_op *fits_unindexed(const scattering *s) {
  hlo_op *fits = NULL, *zero = zero_of(s->p, HLO_S32);
  for (int d = 0; d < s->x->data->shape->rank; d++)
    if (s->limits[d] && int_list_find(s->op.indexing.index_map, d) < 0 &&
        !is_at_most(s->p, zero, s->limits[d]))
      fits = both_hold(s->p, fits, hlo_ge(s->p->b, s->limits[d], zero));
  return fits;
}

/* An index of -1 has its window skipped. */
static hlo_op *scatter_whole_windows(scattering *s) {
  padder *p = s->p;
  hlo_op **indices = &s->operands.at[s->count];
  *indices = as_index(p->b, *indices, index_type(*indices, s->x->data->shape));
  hlo_op *kept = both_hold(p, presence(p, s->indices, UINT32_MAX), fits_unindexed(s));
  if (dimension_set(s->op.indexing.index_map) & short_dimensions(s->x))
    kept = both_hold(p, kept,
                     hlo_le(p->b, *indices, per_entry(p, *indices, &s->op.indexing, s->limits)));
  if (kept)
    *indices =
        hlo_select(p->b, kept, *indices, hlo_constant_int(p->b, (*indices)->shape->type, -1));
  return builder_add_on(p->b, &s->op, s->operands.at, s->operands.count);
}

/* Where each update starts in one dimension of x, in the shape of the updates; NULL for 0. */
static hlo_op *starts_in(const scattering *s, int64_t d, hlo_type type, int_list batch) {
  padder *p = s->p;
  const indexing_attributes *map = &s->op.indexing;
  const hlo_shape *updates = s->updates->data->shape;
  int batching = int_list_find(map->operand_batching, d), entry = int_list_find(map->index_map, d);
  if (batching >= 0) {
    int64_t own = map->index_batching.at[batching];
    return positions_along(p, updates, type, batch.at[own - (own > map->index_vector_dim)]);
  }
  if (entry < 0) return NULL;
  hlo_op *starts = as_index(p->b, s->indices->data, type);
  if (map->index_vector_dim < starts->shape->rank)
    starts = drop_dimensions(
        p->b, hlo_slice_in_dim(p->b, starts, entry, entry + 1, 1, map->index_vector_dim),
        only_dimension(map->index_vector_dim));
  return broadcast_at_bounds(p->b, starts, updates, batch.at);
}

/* Part of a window cannot be skipped, so each element gets an index of its own. */
static hlo_op *scatter_elements(scattering *s) {
  padder *p = s->p;
  const hlo_shape *whole = s->x->data->shape, *updates = s->updates->data->shape;
  hlo_type type = index_type(s->indices->data, whole);
  int_list windows = s->op.indexing.window_dims;
  int_list batch = dimensions_in(first_dimensions(updates->rank) & ~dimension_set(windows));
  hlo_op *zero = zero_of(p, type), *place = broadcast_at_bounds(p->b, zero, updates, NULL);
  hlo_op *kept = both_hold(p, presence(p, s->updates, UINT32_MAX), fits_unindexed(s));
  for (int d = 0; d < whole->rank; d++) {
    place = hlo_mul(p->b, place, hlo_constant_int(p->b, type, whole->dims[d]));
    hlo_op *start = starts_in(s, d, type, batch);
    if (start) place = hlo_add(p->b, place, start);
    if (s->along[d] >= 0)
      place = hlo_add(p->b, place, positions_along(p, updates, type, s->along[d]));
    if (!start || !s->limits[d]) continue;
    kept = both_hold(p, kept, hlo_ge(p->b, start, zero));
    kept = both_hold(p, kept, hlo_le(p->b, start, scalar_as(p, s->limits[d], type)));
  }
  s->operands.at[s->count] =
      kept ? hlo_select(p->b, kept, place, hlo_constant_int(p->b, type, -1)) : place;

  /* Windows keep their order, in case they overlap. */
  int64_t order[MAX_RANK];
  for (size_t d = 0; d < (size_t)updates->rank; d++)
    order[d] = d < batch.count ? batch.at[d] : windows.at[d - batch.count];
  for (size_t i = 0; i < s->operands.count; i++) {
    hlo_op *x = s->operands.at[i];
    if (i >= s->count) x = hlo_transpose(p->b, x, order, (size_t)updates->rank);
    s->operands.at[i] = hlo_reshape(p->b, x, DIMS(shape_element_count(x->shape)));
  }
  s->op.indexing =
      (indexing_attributes){.collapsed_dims = INTS(0), .index_map = INTS(0), .index_vector_dim = 1};
  s->op.shape = NULL;
  op_vector results =
      leaves_of(p->sk, builder_add_on(p->b, &s->op, s->operands.at, s->operands.count));
  for (size_t i = 0; i < results.count; i++)
    results.at[i] = hlo_reshape(p->b, results.at[i], whole->dims, (size_t)whole->rank);
  return hlo_tuple(p->b, results.at, results.count);
}

hlo_op *pad_scatter(pad_site *site) {
  padder *p = site->p;
  size_t count = site->op->operand_count / 2;
  scattering s = {.p = p,
                  .op = static_prototype(p, site->op),
                  .count = count,
                  .operands = fitted_data(site),
                  .x = fitted_input(site, 0),
                  .indices = fitted_input(site, count),
                  .updates = fitted_input(site, count + 1)};
  if (!(short_dimensions(s.x) | short_dimensions(s.updates))) return add_static(site, s.operands);
  const hlo_shape *whole = s.x->data->shape, *updates = s.updates->data->shape;
  indexing_attributes *map = &s.op.indexing;
  map->indices_are_sorted = map->unique_indices = false;
  find_window_dimensions(map, whole->rank, s.along);
  bool skips_whole = map->index_map.count > 0;
  for (int d = 0; d < whole->rank; d++) {
    hlo_op *length = s.along[d] < 0 ? NULL : s.updates->sizes[s.along[d]];
    int64_t bound = s.along[d] < 0 ? 1 : updates->dims[s.along[d]];
    /* A window that is all of a dimension puts its padding on padding. */
    skips_whole &= !length || (length == s.x->sizes[d] && bound == whole->dims[d]);
    if (int_list_find(map->operand_batching, d) < 0)
      s.limits[d] = last_start(p, s.x, d, length, bound);
  }
  return skips_whole ? scatter_whole_windows(&s) : scatter_elements(&s);
}
