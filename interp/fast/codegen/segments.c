#include "interp/fast/codegen/segments.h"

#include "interp/fast/codegen/arithmetic.h"
#include "interp/fast/kernels/strides.h"

/* So many vectors go through the code side by side, to hide each op's latency. */
enum { INTERLEAVED = 4 };

/* The arguments after the locals: the count, the last index of a block, and then the ports. */
enum { COUNT_ARGUMENT = 1, LAST_ARGUMENT, FIRST_PORT };

typedef struct segmenter {
  segment_request *request;
  instruction *code;
  int length;
  int *phases;    /* Instructions of an odd phase are generated. */
  int *last_uses; /* The last instruction of the segment, or the lone one, that reads it. */
} segmenter;

static bool is_scalar(const segmenter *s, int i) { return s->code[i].is_scalar[s->request->form]; }

static const void *constant_element(const plan *p, const instruction *at) {
  if (at->kind != LOAD_SCALAR || !p->terms[at->source->offset].is_constant) return NULL;
  const slot_info *slot = &p->slots[at->source->slot];
  int64_t offset = p->terms[at->source->offset].value;
  bool is_within = offset >= 0 && offset < slot->size / at->element_size;
  return slot->data && is_within ? element_at(slot->data, offset, (size_t)at->element_size) : NULL;
}

static bool can_generate(const segmenter *s, ssa *trial, const instruction *at) {
  number in[3] = {0};
  if (at->kind != COMPUTE || at->is_per_row || !type_has_lanes(at->type)) return false;
  int lanes = trial->target->vector_bytes / 8;
  for (int k = 0; k < at->operand_count; k++) {
    const instruction *operand = &s->code[at->operands[k]];
    const void *known = constant_element(s->request->plan, operand);
    hlo_type type = operand_type(at, k);
    if (!type_has_lanes(type) || !type_has_lanes(operand->type)) return false;
    in[k] = known ? number_splat(trial, number_constant(trial, type, known), lanes)
                  : number_unknown(trial, type, lanes);
  }
  return number_compute(trial, &at->formula, at->type, in).part[0];
}

/* Each instruction goes as early as it can, which makes the fewest segments. Then those that hold
 * more tiles than they free go as late as they can. The last one may overwrite an input. */
static void choose_phases(segmenter *s) {
  ssa trial;
  ssa_start(&trial, s->request->target);
  int *deadlines = NEW_ARRAY(scratch(), int, (size_t)s->length), latest = 0;
  for (int i = 0; i < s->length; i++) {
    const instruction *at = &s->code[i];
    int phase = i + 1 == s->length ? latest : 0;
    for (int k = 0; k < at->operand_count; k++)
      phase = (int)greater(phase, s->phases[at->operands[k]]);
    s->phases[i] = phase + (phase % 2 != can_generate(s, &trial, at));
    latest = (int)greater(latest, s->phases[i]);
    deadlines[i] = INT32_MAX;
  }
  for (int i = s->length; i-- > 0;) {
    const instruction *at = &s->code[i];
    int freed = 0;
    for (int k = 0; k < at->operand_count; k++) freed += s->code[at->operands[k]].operand_count > 0;
    if (deadlines[i] < INT32_MAX && freed < 2)
      s->phases[i] = deadlines[i] - (deadlines[i] - s->phases[i]) % 2;
    for (int k = 0; k < at->operand_count; k++)
      deadlines[at->operands[k]] = (int)lesser(deadlines[at->operands[k]], s->phases[i]);
  }
}

static void sort_by_phase(segmenter *s, chain *c) {
  instruction *sorted = NEW_ARRAY(s->request->memory, instruction, (size_t)s->length);
  int *places = NEW_ARRAY(scratch(), int, (size_t)s->length),
      *phases = NEW_ARRAY(scratch(), int, (size_t)s->length);
  for (int phase = 0, next = 0; next < s->length; phase++)
    for (int i = 0; i < s->length; i++) {
      if (s->phases[i] != phase) continue;
      instruction *at = &sorted[places[i] = next];
      *at = s->code[i];
      for (int k = 0; k < at->operand_count; k++) at->operands[k] = places[at->operands[k]];
      phases[next++] = phase;
    }
  c->code = s->code = sorted;
  s->phases = phases;
  if (!c->fold) return;
  fold *moved = arena_copy(s->request->memory, c->fold, 1, sizeof *moved);
  moved->source = places[moved->source];
  c->fold = moved;
}

/* Where the segment that begins here ends, or the next instruction if none does. */
static int segment_end(const segmenter *s, int first) {
  int end = first + 1;
  while (s->phases[first] % 2 && end < s->length && s->phases[end] == s->phases[first]) end++;
  return end - first >= s->request->shortest ? end : first + 1;
}

static void find_last_uses(segmenter *s, const chain *c) {
  s->last_uses = NEW_ARRAY(scratch(), int, (size_t)s->length);
  for (int first = 0, end; first < s->length; first = end) {
    end = segment_end(s, first);
    for (const instruction *at = s->code + first; at < s->code + end; at++)
      for (int k = 0; k < at->operand_count; k++) {
        /* In the wide form an expanded row is the row's own value. */
        int *last = &s->last_uses[at->operands[k]];
        *last = (int)greater(*last, at->kind == EXPAND ? s->length : end - 1);
      }
  }
  if (c->fold) s->last_uses[c->fold->source] = s->length;
}

/* No result takes the register of an operand, since a segment may go over some elements twice. */
static void assign_registers(const segmenter *s, chain *c) {
  int *busy_until = NEW_ARRAY(scratch(), int, (size_t)s->length);
  c->register_count = 0;
  for (int first = 0, end; first < s->length; first = end) {
    end = segment_end(s, first);
    for (int i = first; i < end; i++) {
      instruction *at = &s->code[i];
      at->register_index = 0;
      if (!instruction_needs_register(at) || (end - first > 1 && s->last_uses[i] < end)) continue;
      int chosen = at->keeps_register ? c->register_count : 0;
      while (chosen < c->register_count && busy_until[chosen] >= first) chosen++;
      if (chosen == c->register_count) c->register_count++;
      busy_until[at->register_index = chosen] = at->keeps_register ? s->length : s->last_uses[i];
    }
  }
}

typedef struct segment_builder {
  ssa f;
  int lanes;
  ssa_value last, index;
  number (*values)[INTERLEAVED]; /* By instruction. */
  VECTOR(segment_port) ports;
} segment_builder;

static ssa_place add_port(segment_builder *b, const segmenter *s, int i, bool is_written) {
  int size = (int)s->code[i].element_size;
  ssa_area area = {ssa_new_argument(&b->f), .size = size, .unit = size};
  PUSH(scratch(), b->ports, (segment_port){i, is_scalar(s, i) ? 0 : size, is_written});
  if (is_scalar(s, i)) return (ssa_place){.area = ssa_new_area(&b->f, area)};
  area.last = b->last;
  area.size *= INTERLEAVED * b->lanes;
  return (ssa_place){ssa_new_area(&b->f, area), b->index, 0};
}

static void read_operand(segment_builder *b, const segmenter *s, int i) {
  hlo_type type = s->code[i].type;
  const void *known = constant_element(s->request->plan, &s->code[i]);
  ssa_place from = known ? (ssa_place){0} : add_port(b, s, i, false);
  for (int v = 0; v < INTERLEAVED; v++) {
    number *value = &b->values[i][v];
    *value = known ? number_constant(&b->f, type, known)
                   : number_load(&b->f, type, is_scalar(s, i) ? 1 : b->lanes, from);
    if (is_scalar(s, i))
      *value = number_splat(&b->f, *value, b->lanes);
    else
      from.offset += b->lanes;
  }
}

static void add_instruction(segment_builder *b, const segmenter *s, int i, bool is_written) {
  const instruction *at = &s->code[i];
  for (int k = 0; k < at->operand_count; k++)
    if (!b->values[at->operands[k]]->type) read_operand(b, s, at->operands[k]);
  ssa_place to = is_written ? add_port(b, s, i, true) : (ssa_place){0};
  for (int v = 0; v < INTERLEAVED; v++) {
    number in[3] = {0};
    for (int k = 0; k < at->operand_count; k++)
      in[k] = number_convert(&b->f, OP_BITCAST_CONVERT, operand_type(at, k),
                             b->values[at->operands[k]][v]);
    b->values[i][v] = number_compute(&b->f, &at->formula, at->type, in);
  }
  for (int v = 0; is_written && v < INTERLEAVED; v++, to.offset += b->lanes)
    number_store(&b->f, to, b->values[i][v]);
}

static int widest_in(const segmenter *s, int first, int end) {
  int64_t widest = 4;
  for (const instruction *at = s->code + first; at < s->code + end; at++) {
    /* Unsigned integers are converted by way of longer ones. */
    bool converts =
        at->formula.code == OP_CONVERT && (at->type == HLO_U32 || at->operand_type == HLO_U32);
    widest = greater(widest, converts ? 8 : at->element_size);
    for (int k = 0; k < at->operand_count; k++)
      widest = greater(widest, s->code[at->operands[k]].element_size);
  }
  return (int)widest;
}

/* The last block ends where the tile does, and so may overlap the one before it. */
static const segment *segment_new(const segmenter *s, int first, int end) {
  segment_request *request = s->request;
  segment_builder b = {.lanes = request->target->vector_bytes / widest_in(s, first, end),
                       .values = arena_allocate(scratch(), (size_t)end, sizeof *b.values)};
  ssa *f = &b.f;
  ssa_start(f, request->target);
  ssa_value count = ssa_new_argument(f), done = ssa_constant(f, SSA_WORD, 0);
  b.last = ssa_new_argument(f);
  ssa_loop(f, &done, 1);
  ssa_exit_unless(f, ssa_compare(f, IS_LESS, done, count));
  b.index = ssa_binary(f, SSA_MIN_UNSIGNED, done, b.last);
  for (int i = first; i < end; i++)
    add_instruction(&b, s, i, s->code[i].stored || s->last_uses[i] >= end);
  ssa_value next = ssa_with_number(f, SSA_ADD, done, INTERLEAVED * b.lanes);
  ssa_repeat(f, &done, &next, 1);

  segment made = {machine_code_new(request->memory, f, *request->bytes_left), end - first,
                  INTERLEAVED * b.lanes,
                  arena_copy(request->memory, b.ports.at, b.ports.count, sizeof *b.ports.at),
                  b.ports.count};
  request->is_forbidden = !made.code;
  if (!made.code) fail(HLO_UNSUPPORTED, "the system forbids executable memory");
  *request->bytes_left -= made.code->mapped_size;
  return arena_copy(request->memory, &made, 1, sizeof made);
}

/* A block of any port, in the memory that follows the state. */
static size_t padded_size(const segment *s) { return 8 * (size_t)s->block; }

const segmented_chain *segmented_chain_new(segment_request *request) {
  const chain *c = request->chain;
  segmenter s = {request, (instruction *)c->code, (int)c->length,
                 .phases = NEW_ARRAY(scratch(), int, c->length)};
  segmented_chain *made = NEW(request->memory, segmented_chain);
  const segment **beginning = NEW_ARRAY(request->memory, const segment *, c->length);
  *made = (segmented_chain){*c, .beginning = beginning};
  choose_phases(&s);
  sort_by_phase(&s, &made->chain);
  find_last_uses(&s, &made->chain);
  assign_registers(&s, &made->chain);
  for (int first = 0, end; first < s.length; first = end) {
    end = segment_end(&s, first);
    if (s.phases[first] % 2 == 0 || end - first < request->shortest) continue;
    arena_mark mark = arena_position(scratch());
    const segment *part = beginning[first] = segment_new(&s, first, end);
    arena_rewind(scratch(), mark);
    made->chain.cost -= part->length / 2; /* Its values stay in registers. */
    size_t size = part->code->state_size + part->port_count * padded_size(part);
    if (size > made->worker_size) made->worker_size = size;
  }
  return made->worker_size ? made : NULL;
}

static void run_blocks(const segment *s, int64_t count, char *state) {
  *machine_argument(state, COUNT_ARGUMENT) = count;
  *machine_argument(state, LAST_ARGUMENT) = count - s->block;
  machine_code_run(s->code, state, NULL);
}

/* Copies fewer elements than a block through padded memory. */
static void run_rest(const segment *s, const void *const *tiles, const int64_t *pitches,
                     int64_t line, int64_t first, int64_t count, char *state) {
  for (int is_done = 0; is_done < 2; is_done++) {
    for (size_t i = 0; i < s->port_count; i++) {
      const segment_port *port = &s->ports[i];
      size_t size = (size_t)port->element_size;
      if (!size) continue;
      char *padded = state + s->code->state_size + i * padded_size(s);
      char *tile =
          element_at(tiles[port->instruction], first, size) + line * pitches[port->instruction];
      *machine_argument(state, FIRST_PORT + (int64_t)i) = (int64_t)(intptr_t)padded;
      if (port->is_written && is_done) memcpy(tile, padded, (size_t)count * size);
      if (!port->is_written && !is_done) memcpy(padded, tile, (size_t)count * size);
    }
    if (!is_done) run_blocks(s, s->block, state);
  }
}

void segment_run(const segment *s, const void *const *tiles, const int64_t *pitches, int64_t lines,
                 int64_t count, char *memory) {
  const void *last_written = tiles[s->ports[s->port_count - 1].instruction];
  int64_t rest = count < s->block ? count : 0;
  /* Work that is done in place must not be done twice. */
  for (size_t i = 0; i + 1 < s->port_count; i++)
    if (tiles[s->ports[i].instruction] == last_written) rest = count & (s->block - 1);
  for (int64_t line = 0; line < lines; line++) {
    for (size_t i = 0; i < s->port_count; i++) {
      int from = s->ports[i].instruction;
      *machine_argument(memory, FIRST_PORT + (int64_t)i) =
          (int64_t)(intptr_t)tiles[from] + line * pitches[from];
    }
    if (count > rest) run_blocks(s, count - rest, memory);
    if (rest) run_rest(s, tiles, pitches, line, count - rest, rest, memory);
  }
}
