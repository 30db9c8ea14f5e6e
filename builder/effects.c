/* Random numbers, tokens, transfers and collectives. */
#include "builder/parts.h"

static hlo_op *add_random(hlo_builder *builder, int64_t distribution, hlo_op *a, hlo_op *b,
                          const hlo_shape *shape) {
  hlo_op op = op_blank(OP_RNG);
  op.distribution = distribution;
  op.shape = shape;
  return builder_add_on(builder, &op, OPS(a, b));
}

hlo_op *hlo_rng_uniform(hlo_builder *builder, hlo_op *low, hlo_op *high, const hlo_shape *shape) {
  RETURN_OP(builder, add_random(builder, DISTRIBUTION_UNIFORM, low, high, shape));
}

hlo_op *hlo_rng_normal(hlo_builder *builder, hlo_op *mean, hlo_op *deviation,
                       const hlo_shape *shape) {
  RETURN_OP(builder, add_random(builder, DISTRIBUTION_NORMAL, mean, deviation, shape));
}

hlo_op *hlo_rng_bit_generator(hlo_builder *builder, hlo_rng_algorithm algorithm, hlo_op *state,
                              const hlo_shape *shape) {
  hlo_op op = op_blank(OP_RNG_BIT_GENERATOR);
  op.generator = algorithm;
  op.shape = shape;
  RETURN_OP(builder, builder_add_on(builder, &op, &state, 1));
}

hlo_op *hlo_after_all(hlo_builder *builder, hlo_op *const *tokens, size_t count) {
  RETURN_OP(builder, add_plain(builder, OP_AFTER_ALL, tokens, count));
}

hlo_op *hlo_add_dependency(hlo_builder *builder, hlo_op *x, hlo_op *token) {
  RETURN_OP(builder, add_plain(builder, OP_ADD_DEPENDENCY, OPS(x, token)));
}

/* An op that receives gives a tuple, of which its rule needs the first element. */
static hlo_op *receive(hlo_builder *builder, hlo_op *op, hlo_op *token, const hlo_shape *shape) {
  op->shape = hlo_tuple_shape(builder, &shape, 1);
  return builder_add_on(builder, op, &token, 1);
}

hlo_op *hlo_infeed(hlo_builder *builder, hlo_op *token, const hlo_shape *shape) {
  hlo_op op = op_blank(OP_INFEED);
  RETURN_OP(builder, receive(builder, &op, token, shape));
}

hlo_op *hlo_outfeed(hlo_builder *builder, hlo_op *x, hlo_op *token) {
  RETURN_OP(builder, add_plain(builder, OP_OUTFEED, OPS(x, token)));
}

static hlo_op transfer(opcode code, int64_t channel, bool is_host_transfer) {
  hlo_op op = op_blank(code);
  op.collective.channel_id = channel;
  op.collective.is_host_transfer = is_host_transfer;
  return op;
}

hlo_op *hlo_send(hlo_builder *builder, hlo_op *x, hlo_op *token, int64_t channel, int32_t to_host) {
  hlo_op start = transfer(OP_SEND, channel, to_host),
         done = transfer(OP_SEND_DONE, channel, to_host);
  RETURN_OP(builder,
            builder_add_on(builder, &done, OPS(builder_add_on(builder, &start, OPS(x, token)))));
}

hlo_op *hlo_recv(hlo_builder *builder, hlo_op *token, const hlo_shape *shape, int64_t channel,
                 int32_t from_host) {
  hlo_op start = transfer(OP_RECV, channel, from_host),
         done = transfer(OP_RECV_DONE, channel, from_host);
  RETURN_OP(builder, builder_add_on(builder, &done, OPS(receive(builder, &start, token, shape))));
}

hlo_op *hlo_replica_id(hlo_builder *builder) {
  RETURN_OP(builder, add_plain(builder, OP_REPLICA_ID, NULL, 0));
}

hlo_op *hlo_partition_id(hlo_builder *builder) {
  RETURN_OP(builder, add_plain(builder, OP_PARTITION_ID, NULL, 0));
}

/* Returns the size of a group. */
static int64_t read_groups(hlo_op *op, const hlo_replica_groups *given) {
  enum { MOST_DEVICES = 1 << 24 };
  hlo_replica_groups groups;
  options_read(&groups, sizeof groups, given);
  size_t size = groups.group_size ? groups.group_size : 1;
  if (size > MOST_DEVICES) fail(HLO_LIMIT, "a group cannot have %zu devices", size);
  check_array_argument(groups.ids, groups.group_count, MOST_DEVICES / size, "groups");
  if (op->opcode == OP_COLLECTIVE_PERMUTE && groups.group_count && size != 2)
    fail(HLO_INVALID, "its groups must be pairs");
  int_list *rows = NEW_ARRAY(scratch(), int_list, groups.group_count);
  for (size_t i = 0; i < groups.group_count; i++) rows[i] = (int_list){groups.ids + i * size, size};
  op->collective.groups = (int_lists){rows, groups.group_count};
  op->collective.channel_id = groups.channel;
  op->collective.use_global_device_ids = groups.use_global_device_ids;
  return (int64_t)size;
}

static hlo_op *add_collective(hlo_builder *builder, hlo_op op, const hlo_replica_groups *groups,
                              hlo_op *const *operands, size_t count) {
  read_groups(&op, groups);
  return builder_add_on(builder, &op, operands, count);
}

/* A collective that joins or splits one dimension among the group. */
static hlo_op *add_collective_along(hlo_builder *builder, hlo_op op,
                                    const hlo_replica_groups *groups, hlo_op *x,
                                    int64_t dimension) {
  int64_t devices = read_groups(&op, groups);
  hlo_shape shape = *checked_dimension(builder, x, dimension);
  int64_t *size = &shape.dims[dimension];
  if (op.opcode == OP_ALL_GATHER ? *size > MAX_ELEMENTS / devices : *size % devices)
    fail(HLO_INVALID, "dimension %" PRId64 " of %s does not suit %" PRId64 " devices", dimension,
         shape_string(&shape), devices);
  if (op.opcode == OP_ALL_GATHER) *size *= devices;
  if (op.opcode == OP_REDUCE_SCATTER) *size /= devices;
  op.shape = &shape;
  op.dimensions = INTS(dimension);
  return builder_add_on(builder, &op, &x, 1);
}

hlo_op *hlo_all_gather(hlo_builder *builder, hlo_op *x, int64_t dimension,
                       const hlo_replica_groups *groups) {
  RETURN_OP(builder, add_collective_along(builder, op_blank(OP_ALL_GATHER), groups, x, dimension));
}

hlo_op *hlo_all_to_all(hlo_builder *builder, hlo_op *x, int64_t dimension,
                       const hlo_replica_groups *groups) {
  RETURN_OP(builder, add_collective_along(builder, op_blank(OP_ALL_TO_ALL), groups, x, dimension));
}

hlo_op *hlo_reduce_scatter(hlo_builder *builder, hlo_op *x, const hlo_computation *reducer,
                           int64_t dimension, const hlo_replica_groups *groups) {
  RETURN_OP(builder, add_collective_along(builder, op_calling(OP_REDUCE_SCATTER, &reducer, 1),
                                          groups, x, dimension));
}

hlo_op *hlo_all_reduce(hlo_builder *builder, hlo_op *x, const hlo_computation *reducer,
                       const hlo_replica_groups *groups) {
  RETURN_OP(builder,
            add_collective(builder, op_calling(OP_ALL_REDUCE, &reducer, 1), groups, &x, 1));
}

hlo_op *hlo_collective_reduce(hlo_builder *builder, hlo_op *x, const hlo_computation *reducer,
                              const hlo_replica_groups *groups) {
  RETURN_OP(builder,
            add_collective(builder, op_calling(OP_COLLECTIVE_REDUCE, &reducer, 1), groups, &x, 1));
}

hlo_op *hlo_collective_broadcast(hlo_builder *builder, hlo_op *x,
                                 const hlo_replica_groups *groups) {
  RETURN_OP(builder, add_collective(builder, op_blank(OP_COLLECTIVE_BROADCAST), groups, &x, 1));
}

hlo_op *hlo_collective_permute(hlo_builder *builder, hlo_op *x, const hlo_replica_groups *pairs) {
  RETURN_OP(builder, add_collective(builder, op_blank(OP_COLLECTIVE_PERMUTE), pairs, &x, 1));
}

hlo_op *hlo_ragged_all_to_all(hlo_builder *builder, hlo_op *input, hlo_op *output,
                              hlo_op *input_offsets, hlo_op *send_sizes, hlo_op *output_offsets,
                              hlo_op *receive_sizes, const hlo_replica_groups *groups) {
  RETURN_OP(builder, add_collective(builder, op_blank(OP_RAGGED_ALL_TO_ALL), groups,
                                    OPS(input, output, input_offsets, send_sizes, output_offsets,
                                        receive_sizes)));
}
