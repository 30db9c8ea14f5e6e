/* Tokens, feeds and messages. */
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
                                    site_attributes(at, OP_RECV).collective.is_host_transfer);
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
                  channel_of(at), site_attributes(at, OP_SEND).collective.is_host_transfer);
}

const lowering_rule effect_lowerings[] = {
    {"after_all", AT_LEAST(0), .lower = lower_after_all},
    {"create_token", 0, .lower = lower_after_all},
    {"infeed", 1, .lower = lower_receiving},
    {"outfeed", AT_LEAST(1), .lower = lower_outfeed},
    {"partition_id", 0, .lower = lower_partition_id},
    {"recv", 1, .lower = lower_receiving},
    {"replica_id", 0, .lower = lower_replica_id},
    {"send", AT_LEAST(1), .lower = lower_send},
    {0},
};
