/* Tokens, feeds and collectives. */
#include "stablehlo/lowering.h"

static hlo_op *lower_after_all(const site *at) {
  return hlo_after_all(at->builder, at->in, at->count);
}

static hlo_op *lower_replica_id(const site *at) { return hlo_replica_id(at->builder); }
static hlo_op *lower_partition_id(const site *at) { return hlo_partition_id(at->builder); }

static int64_t channel_of(const site *at) { return site_integer_or(at, "handle", 0); }

/* Both infeed and recv give values and then a token. A feed is always a tuple. */
static hlo_op *lower_receiving(const site *at) {
  hlo_builder *builder = at->builder;
  site_type(at, 0);
  size_t count = at->op->results.count - 1;
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) shapes[i] = site_bounded_type(at, i);
  bool is_feed = !strcmp(at->rule->name, "infeed"), is_bare = count == 1 && !is_feed;
  const hlo_shape *shape = is_bare ? shapes[0] : shape_tuple(scratch(), shapes, count);
  hlo_op *pair = is_feed ? hlo_infeed(builder, at->in[0], shape)
                         : hlo_recv(builder, at->in[0], shape, channel_of(at),
                                    site_flag(at, "is_host_transfer"));
  if (is_bare) return pair;
  op_list results = {NEW_ARRAY(scratch(), hlo_op *, count + 1), count + 1};
  hlo_op *values = hlo_get_tuple_element(builder, pair, 0);
  for (size_t i = 0; i < count; i++)
    results.at[i] = hlo_get_tuple_element(builder, values, (int64_t)i);
  results.at[count] = hlo_get_tuple_element(builder, pair, 1);
  return packed_results(builder, results);
}

static hlo_op *lower_outfeed(const site *at) {
  size_t last = at->count - 1;
  return hlo_outfeed(at->builder, hlo_tuple(at->builder, at->in, last), at->in[last]);
}

static hlo_op *lower_send(const site *at) {
  size_t last = at->count - 1;
  return hlo_send(at->builder, packed_results(at->builder, (op_list){at->in, last}), at->in[last],
                  channel_of(at), site_flag(at, "is_host_transfer"));
}

static hlo_replica_groups groups_of(const site *at, const char *name) {
  const mlir_elements *table = site_attribute(at, name)->elements;
  if (!table || table->type->rank != 2) fail(HLO_INVALID, "`%s` must be a matrix", name);
  int_list ids = site_list(at, name);
  return (hlo_replica_groups){.struct_size = sizeof(hlo_replica_groups),
                              .ids = ids.at,
                              .group_count = ids.count ? (size_t)table->type->dims[0] : 0,
                              .group_size = ids.count ? (size_t)table->type->dims[1] : 0,
                              .channel = channel_of(at),
                              .use_global_device_ids = site_flag(at, "use_global_device_ids")};
}

static hlo_op *gather_all(const site *at, hlo_op *x, hlo_replica_groups *groups) {
  return hlo_all_gather(at->builder, x, site_integer(at, "all_gather_dim"), groups);
}

static hlo_op *reduce_all(const site *at, hlo_op *x, hlo_replica_groups *groups) {
  const hlo_computation *reducer = lower_computation(at, site_region(at, 0));
  x = *promoted_for(at->builder, reducer, &x, 1);
  if (strcmp(at->rule->name, "reduce_scatter") != 0)
    return hlo_all_reduce(at->builder, x, reducer, groups);
  return hlo_reduce_scatter(at->builder, x, reducer, site_integer(at, "scatter_dimension"), groups);
}

/* HLO's op joins the parts along the dimension that it split. */
static hlo_op *exchange(const site *at, hlo_op *x, hlo_replica_groups *groups) {
  hlo_builder *builder = at->builder;
  int64_t split = site_integer(at, "split_dimension"),
          joined = site_integer(at, "concat_dimension");
  int64_t count = site_integer(at, "split_count");
  if (count != (groups->group_count ? (int64_t)groups->group_size : 1))
    fail(HLO_INVALID, "`split_count` must be the size of a replica group");
  x = hlo_all_to_all(builder, x, split, groups);
  if (split == joined || count == 1) return x;
  int64_t size = checked_dimension(builder, x, split)->dims[split] / count;
  hlo_op **parts = NEW_ARRAY(scratch(), hlo_op *, count);
  for (int64_t i = 0; i < count; i++)
    parts[i] = hlo_slice_in_dim(builder, x, i * size, (i + 1) * size, 1, split);
  return hlo_concat_in_dim(builder, parts, (size_t)count, joined);
}

static hlo_op *broadcast_to_group(const site *at, hlo_op *x, hlo_replica_groups *groups) {
  return hlo_collective_broadcast(at->builder, x, groups);
}

static hlo_op *on_each_operand(const site *at,
                               hlo_op *(*apply)(const site *, hlo_op *, hlo_replica_groups *)) {
  hlo_replica_groups groups = groups_of(at, "replica_groups");
  for (size_t i = 0; i < at->count; i++) at->in[i] = apply(at, at->in[i], &groups);
  return packed_results(at->builder, (op_list){at->in, at->count});
}

static hlo_op *lower_all_gather(const site *at) { return on_each_operand(at, gather_all); }
static hlo_op *lower_all_reduce(const site *at) { return on_each_operand(at, reduce_all); }
static hlo_op *lower_all_to_all(const site *at) { return on_each_operand(at, exchange); }
static hlo_op *lower_broadcast(const site *at) { return on_each_operand(at, broadcast_to_group); }

static hlo_op *lower_permute(const site *at) {
  hlo_replica_groups pairs = groups_of(at, "source_target_pairs");
  return hlo_collective_permute(at->builder, at->in[0], &pairs);
}

const lowering_rule effect_lowerings[] = {
    {"after_all", AT_LEAST(0), .lower = lower_after_all},
    {"all_gather", AT_LEAST(1), .lower = lower_all_gather},
    {"all_reduce", AT_LEAST(1), .lower = lower_all_reduce},
    {"all_to_all", AT_LEAST(1), .lower = lower_all_to_all},
    {"collective_broadcast", 1, .lower = lower_broadcast},
    {"collective_permute", 1, .lower = lower_permute},
    {"create_token", 0, .lower = lower_after_all},
    {"infeed", 1, .lower = lower_receiving},
    {"outfeed", AT_LEAST(1), .lower = lower_outfeed},
    {"partition_id", 0, .lower = lower_partition_id},
    {"recv", 1, .lower = lower_receiving},
    {"reduce_scatter", 1, .lower = lower_all_reduce},
    {"replica_id", 0, .lower = lower_replica_id},
    {"send", AT_LEAST(1), .lower = lower_send},
    {0},
};
