/* A chain in which runs of element-wise instructions are one pass of vector code over a tile. */
#ifndef INTERP_FAST_CODEGEN_SEGMENTS_H
#define INTERP_FAST_CODEGEN_SEGMENTS_H

#include "interp/fast/codegen/machine.h"
#include "interp/fast/plan/chain.h"

/* A tile that a segment reads or writes. */
typedef struct segment_port {
  int instruction;
  int element_size; /* 0 for one element that stands for all. */
  bool is_written;
} segment_port;

typedef struct segment {
  const machine_code *code;
  int length;    /* In instructions. */
  int64_t block; /* The elements that the code takes at a time. */
  const segment_port *ports;
  size_t port_count;
} segment;

typedef struct segmented_chain {
  chain chain; /* The same instructions, in another order and other registers. */
  const segment *const
      *beginning;     /* By instruction: the segment that it is the first of, or NULL. */
  size_t worker_size; /* For segment_run. */
} segmented_chain;

typedef struct segment_request {
  const plan *plan;
  const processor *target;
  arena *memory;
  size_t *bytes_left;
  const chain *chain;
  int form, shortest;
  bool is_forbidden; /* Set if the system refuses executable memory. */
} segment_request;

/* NULL if the chain has no run of `shortest` such instructions. */
const segmented_chain *segmented_chain_new(segment_request *request);

/* Takes `lines` lines of `count` elements, which lie `pitches` bytes apart. Those and `tiles` are
 * by instruction, and `memory` is the worker's own, aligned as a state. */
void segment_run(const segment *s, const void *const *tiles, const int64_t *pitches, int64_t lines,
                 int64_t count, char *memory);

#endif
