/* Walks the code once, giving values registers and encoding as it goes. When none is free, the
 * value whose next use is furthest loses its own. Such a value is stored as soon as it is computed,
 * which is right on every path; a rehearsal of the walk finds out which they are. */
#include "interp/fast/codegen/liveness.h"
#include "interp/fast/codegen/machine.h"
#include "interp/fast/kernels/strides.h"

enum {
  NO_REGISTER = -1,
  WORKING_REGISTERS = 2, /* Left over by phis and invariants, for operands from memory. */
  NEAR_USE = 8,          /* An operand that is used again so soon is worth a register. */
  SLOT_SIZES = 4,        /* 8, 16, 32 and 64 bytes. */
};

typedef struct value_state {
  int reg;
  uint32_t next_use;   /* In the liveness's `uses`. */
  int phi_register;    /* Where a phi was put, or NO_REGISTER. */
  uint32_t kept_until; /* The end of a loop that expects it in a register. */
  location home;       /* In memory, or nowhere. */
} value_state;

typedef struct register_file {
  ssa_value holds[BANKS][MAX_REGISTERS];
} register_file;

typedef struct transfer {
  location to, from;
  ssa_type type;
} transfer;

typedef struct allocator {
  const ssa *f;
  const processor *target;
  liveness live;
  bool *is_spilled; /* By value. It outlasts the rehearsal. */
  bool is_rehearsal;
  assembled *out;
  value_state *of;
  register_file file;
  uint32_t position;
  size_t state_size;
  VECTOR(int32_t) free_slots[SLOT_SIZES];
  ssa_value *first_ending, *next_ending; /* By position and by value: whose slots end there. */
  VECTOR(transfer) transfers;
  location parking; /* Breaks cycles of transfers. */
} allocator;

static const ssa_instruction *instruction_at(const allocator *a, uint32_t position) {
  return ssa_at(a->f, a->live.code.at[position]);
}

static location new_slot(allocator *a, int bytes) {
  size_t offset = (size_t)round_up((int64_t)a->state_size, bytes);
  a->state_size = offset + (size_t)bytes;
  return in_memory(a->target->state, (int64_t)offset);
}

static int slot_size(ssa_type type) { return __builtin_ctz((unsigned)held_bytes(type) / 8); }

static void give_slot(allocator *a, ssa_value v) {
  ssa_type type = ssa_type_of(a->f, v);
  int size = slot_size(type);
  a->of[v].home =
      a->free_slots[size].count
          ? in_memory(a->target->state, a->free_slots[size].at[--a->free_slots[size].count])
          : new_slot(a, held_bytes(type));
  a->next_ending[v] = a->first_ending[a->live.of[v].last];
  a->first_ending[a->live.of[v].last] = v;
}

static void free_ended_slots(allocator *a, uint32_t position) {
  for (ssa_value v = a->first_ending[position]; v; v = a->next_ending[v])
    PUSH(scratch(), a->free_slots[slot_size(ssa_type_of(a->f, v))], a->of[v].home.number);
}

static location home_of(allocator *a, ssa_value v) {
  const ssa_instruction *at = ssa_at(a->f, v);
  if (at->op == SSA_ARGUMENT) return in_memory(a->target->state, 8 * (1 + at->number));
  if (at->op != SSA_CONSTANT || a->of[v].home.kind || a->is_rehearsal) return a->of[v].home;
  size_t bytes = (size_t)held_bytes(at->type);
  while (a->out->constants.count % bytes) PUSH(scratch(), a->out->constants, 0);
  a->of[v].home = in_memory(a->target->constants, (int64_t)a->out->constants.count);
  for (size_t i = 0; i < bytes; i++)
    PUSH(scratch(), a->out->constants, (uint8_t)(at->number >> 8 * (i % at->type.width)));
  return a->of[v].home;
}

static location location_of(allocator *a, ssa_value v) {
  return a->of[v].reg == NO_REGISTER ? home_of(a, v) : in_register(a->of[v].reg);
}

static void emit_move(allocator *a, ssa_type type, location to, location from) {
  if (a->is_rehearsal) return;
  if (to.kind == IN_MEMORY && from.kind == IN_MEMORY) {
    a->target->move(&a->out->code, type, in_register(a->target->spare[type.bank]), from);
    from = in_register(a->target->spare[type.bank]);
  }
  a->target->move(&a->out->code, type, to, from);
}

static uint32_t next_use(allocator *a, ssa_value v) {
  value_state *state = &a->of[v];
  const value_use *uses = a->live.uses.at;
  while (state->next_use && uses[state->next_use].position <= a->position)
    state->next_use = uses[state->next_use].next;
  uint32_t next = state->next_use ? uses[state->next_use].position : UINT32_MAX;
  return state->kept_until > a->position && state->kept_until < next ? state->kept_until : next;
}

static void occupy(allocator *a, ssa_value v, int reg) {
  a->file.holds[ssa_type_of(a->f, v).bank][reg] = v;
  a->of[v].reg = reg;
}

static void vacate(allocator *a, ssa_value v) {
  if (!v || a->of[v].reg == NO_REGISTER) return;
  a->file.holds[ssa_type_of(a->f, v).bank][a->of[v].reg] = 0;
  a->of[v].reg = NO_REGISTER;
}

static bool is_dead(const allocator *a, ssa_value v) { return a->live.of[v].last <= a->position; }

static void evict(allocator *a, ssa_value v) {
  if (v && !is_dead(a, v)) a->is_spilled[v] = true;
  vacate(a, v);
}

#define EACH_REGISTER(bank, reg)                                                                   \
  for (int bank = 0; bank < BANKS; bank++)                                                         \
    for (int reg = 0; reg < MAX_REGISTERS; reg++)

static void drop_dead(allocator *a) {
  EACH_REGISTER(bank, reg)
  if (is_dead(a, a->file.holds[bank][reg])) vacate(a, a->file.holds[bank][reg]);
}

static void restore(allocator *a, const register_file *file) {
  EACH_REGISTER(bank, reg) vacate(a, a->file.holds[bank][reg]);
  EACH_REGISTER(bank, reg)
  if (file->holds[bank][reg]) occupy(a, file->holds[bank][reg], reg);
}

static uint32_t free_registers(const allocator *a, ssa_bank bank) {
  uint32_t taken = 0;
  for (int reg = 0; reg < MAX_REGISTERS; reg++)
    taken |= (uint32_t) !!a->file.holds[bank][reg] << reg;
  return a->target->allocatable[bank] & ~taken;
}

/* Takes none of the set `locked`. */
static int take_register(allocator *a, ssa_bank bank, uint32_t locked) {
  uint32_t allowed = a->target->allocatable[bank] & ~locked, furthest = 0;
  int chosen = 0;
  for (uint32_t rest = allowed; rest; rest &= rest - 1)
    if (!a->file.holds[bank][__builtin_ctz(rest)]) return __builtin_ctz(rest);
  for (uint32_t rest = allowed; rest; rest &= rest - 1) {
    uint32_t next = next_use(a, a->file.holds[bank][__builtin_ctz(rest)]);
    if (next > furthest) furthest = next, chosen = __builtin_ctz(rest);
  }
  /* Even one that ends here may yet be needed, by a phi. */
  a->is_spilled[a->file.holds[bank][chosen]] = true;
  vacate(a, a->file.holds[bank][chosen]);
  return chosen;
}

static void load(allocator *a, ssa_value v, uint32_t locked) {
  ssa_type type = ssa_type_of(a->f, v);
  occupy(a, v, take_register(a, type.bank, locked));
  emit_move(a, type, in_register(a->of[v].reg), home_of(a, v));
}

static void fetch_operands(allocator *a, const ssa_instruction *at, location *in) {
  uint32_t locked[BANKS] = {0};
  for (int i = 0; i < SSA_OPERANDS; i++)
    if (at->in[i] && a->of[at->in[i]].reg != NO_REGISTER)
      locked[ssa_type_of(a->f, at->in[i]).bank] |= 1u << a->of[at->in[i]].reg;
  for (int i = 0; i < SSA_OPERANDS; i++) {
    ssa_value v = at->in[i];
    if (!v || is_immediate(a->f, at, i)) {
      in[i] = (location){v ? IMMEDIATE : NOT_PLACED, 0, (int32_t)ssa_at(a->f, v)->number};
      continue;
    }
    uint32_t *bank_locked = &locked[ssa_type_of(a->f, v).bank];
    if (a->of[v].reg == NO_REGISTER &&
        !(i == 1 && a->target->takes_memory(at) && next_use(a, v) - a->position > NEAR_USE)) {
      load(a, v, *bank_locked);
      *bank_locked |= 1u << a->of[v].reg;
    }
    in[i] = location_of(a, v);
  }
}

static void store_if_spilled(allocator *a, ssa_value v) {
  if (!a->is_spilled[v] || a->is_rehearsal) return;
  if (!a->of[v].home.kind) give_slot(a, v);
  emit_move(a, ssa_type_of(a->f, v), a->of[v].home, in_register(a->of[v].reg));
}

/* Where values are as control passes to some phis. */
typedef struct edge {
  register_file file;
  uint32_t after, count; /* The phis follow this position. */
  location *places;
} edge;

/* The register of the phi that a value goes into saves a move, as does that of an operand. */
static int result_register(allocator *a, const ssa_instruction *at, const location *in) {
  const ssa_value *holds = a->file.holds[at->type.bank];
  int wanted = a->of[a->live.of[a->live.code.at[a->position]].phi].phi_register;
  if (wanted != NO_REGISTER && !holds[wanted]) return wanted;
  int first = at->op == SSA_MULTIPLY_ADD || at->op == SSA_CHOOSE ? 2 : 0;
  for (int i = first; i < first + 2; i++)
    if (in[i].kind == IN_REGISTER && ssa_type_of(a->f, at->in[i]).bank == at->type.bank &&
        !holds[in[i].reg])
      return in[i].reg;
  return take_register(a, at->type.bank, 0);
}

static void walk_plain(allocator *a) {
  ssa_value v = a->live.code.at[a->position];
  const ssa_instruction *at = ssa_at(a->f, v);
  location in[SSA_OPERANDS];
  fetch_operands(a, at, in);
  for (int i = 0; i < SSA_OPERANDS; i++)
    if (is_dead(a, at->in[i])) vacate(a, at->in[i]);
  if (at->type.width) occupy(a, v, result_register(a, at, in));
  if (!a->is_rehearsal) a->target->encode(&a->out->code, at, a->of[v].reg, in);
  store_if_spilled(a, v);
}

static bool is_same_place(const transfer *t, location place, ssa_type type) {
  return t->from.kind == place.kind && t->from.reg == place.reg && t->from.number == place.number &&
         (place.kind == IN_MEMORY || t->type.bank == type.bank);
}

static void add_transfer(allocator *a, location to, location from, ssa_type type) {
  transfer added = {to, from, type};
  if (!a->is_rehearsal && !is_same_place(&added, to, type)) PUSH(scratch(), a->transfers, added);
}

/* Makes the transfers as if all at once. */
static void flush_transfers(allocator *a) {
  transfer *all = a->transfers.at;
  while (a->transfers.count) {
    size_t before = a->transfers.count;
    for (size_t i = before; i-- > 0;) {
      size_t reader = 0;
      while (reader < a->transfers.count && !is_same_place(&all[reader], all[i].to, all[i].type))
        reader++;
      if (reader < a->transfers.count) continue;
      emit_move(a, all[i].type, all[i].to, all[i].from);
      all[i] = all[--a->transfers.count];
    }
    if (a->transfers.count < before) continue;
    emit_move(a, all[0].type, a->parking, all[0].from);
    all[0].from = a->parking;
  }
}

static void walk_call(allocator *a, const ssa_instruction *at) {
  for (int i = 0; i < SSA_OPERANDS; i++)
    add_transfer(a, in_register(a->target->arguments[i]), location_of(a, at->in[i]), SSA_WORD);
  flush_transfers(a);
  drop_dead(a);
  EACH_REGISTER(bank, reg)
  if (bank != GENERAL || !(a->target->preserved >> reg & 1)) evict(a, a->file.holds[bank][reg]);
  if (!a->is_rehearsal) a->target->encode(&a->out->code, at, NO_REGISTER, NULL);
}

/* Notes where the first operands of some phis are, before their registers are given away. */
static edge begin_edge(allocator *a, uint32_t after) {
  edge made = {.after = after, .count = phis_after(&a->live, after)};
  made.places = NEW_ARRAY(scratch(), location, made.count);
  for (uint32_t i = 0; i < made.count; i++)
    made.places[i] = location_of(a, instruction_at(a, after + 1 + i)->in[0]);
  return made;
}

/* Gives each phi a place, where its first operand is if that is free, and moves that there. */
static void place_phis(allocator *a, edge *e) {
  for (uint32_t i = 0; i < 2 * e->count; i++) {
    ssa_value phi = a->live.code.at[e->after + 1 + i % e->count];
    ssa_bank bank = ssa_type_of(a->f, phi).bank;
    location from = e->places[i % e->count];
    uint32_t idle = free_registers(a, bank);
    if (i < e->count && from.kind == IN_REGISTER && idle >> from.reg & 1)
      occupy(a, phi, from.reg);
    else if (i >= e->count && a->of[phi].reg == NO_REGISTER &&
             __builtin_popcount(idle) > WORKING_REGISTERS)
      occupy(a, phi, __builtin_ctz(idle));
  }
  for (uint32_t i = 0; i < e->count; i++) {
    ssa_value phi = a->live.code.at[e->after + 1 + i];
    if (a->of[phi].reg == NO_REGISTER) give_slot(a, phi);
    a->of[phi].phi_register = a->of[phi].reg;
    add_transfer(a, location_of(a, phi), e->places[i], ssa_type_of(a->f, phi));
    e->places[i] = location_of(a, phi);
  }
  flush_transfers(a);
}

/* Puts everything where the edge has it, with the phis' second operands. */
static void conform(allocator *a, const edge *e) {
  for (uint32_t i = 0; i < e->count; i++) {
    const ssa_instruction *phi = instruction_at(a, e->after + 1 + i);
    add_transfer(a, e->places[i], location_of(a, phi->in[1]), phi->type);
  }
  EACH_REGISTER(bank, reg) {
    ssa_value v = e->file.holds[bank][reg];
    if (v && a->live.of[v].defined <= e->after)
      add_transfer(a, in_register(reg), location_of(a, v), ssa_type_of(a->f, v));
  }
  flush_transfers(a);
}

static void store_phis(allocator *a, const edge *e) {
  for (uint32_t i = 0; i < e->count; i++)
    if (e->places[i].kind == IN_REGISTER) store_if_spilled(a, a->live.code.at[e->after + 1 + i]);
}

static size_t jump_unless(allocator *a, const ssa_instruction *test) {
  location in[SSA_OPERANDS];
  if (test) fetch_operands(a, test, in);
  return a->is_rehearsal ? 0 : a->target->jump_unless(&a->out->code, test, in);
}

static void aim_here(allocator *a, size_t jump) {
  if (!a->is_rehearsal) a->target->aim(&a->out->code, jump, a->out->code.bytes.count);
}

/* Fills the registers that an innermost loop without calls leaves free with what it only reads. */
static void load_invariants(allocator *a, control_span span) {
  for (uint32_t p = span.begin + 1; p < span.end; p++)
    if (instruction_at(a, p)->op == SSA_LOOP || instruction_at(a, p)->op == SSA_CALL) return;
  int room[BANKS];
  for (int bank = 0; bank < BANKS; bank++)
    room[bank] =
        __builtin_popcount(a->target->allocatable[bank]) - 1 - span_pressure(&a->live, span, bank);
  /* Those that must be in a register come first. */
  for (int is_optional = 0; is_optional < 2; is_optional++)
    for (uint32_t p = span.begin + 1; p < span.end; p++) {
      const ssa_instruction *at = instruction_at(a, p);
      for (int i = 0; at->op != SSA_PHI && i < SSA_OPERANDS; i++) {
        ssa_value v = at->in[i];
        ssa_bank bank = ssa_type_of(a->f, v).bank;
        if (!v || a->live.of[v].defined > span.begin || a->of[v].reg != NO_REGISTER ||
            is_immediate(a->f, at, i) || is_optional != (i == 1 && a->target->takes_memory(at)) ||
            !free_registers(a, bank) || room[bank]-- <= 0)
          continue;
        load(a, v, 0);
        a->of[v].kept_until = span.end;
      }
    }
}

/* Returns to C, which comes back through an entry of its own. */
static void emit_pause(allocator *a, const register_file *file) {
  location saved[BANKS][MAX_REGISTERS];
  EACH_REGISTER(bank, reg) {
    if (!file->holds[bank][reg]) continue;
    ssa_type type = ssa_type_of(a->f, file->holds[bank][reg]);
    emit_move(a, type, saved[bank][reg] = new_slot(a, held_bytes(type)), in_register(reg));
  }
  a->target->leave(&a->out->code, -(int)a->out->entries.count);
  PUSH(scratch(), a->out->entries, (uint32_t)a->out->code.bytes.count);
  a->target->enter(&a->out->code);
  EACH_REGISTER(bank, reg)
  if (file->holds[bank][reg])
    emit_move(a, ssa_type_of(a->f, file->holds[bank][reg]), in_register(reg), saved[bank][reg]);
}

static void walk_until(allocator *a, uint32_t end);

static void walk_loop(allocator *a, control_span span) {
  assembly *code = &a->out->code;
  edge head = begin_edge(a, span.begin);
  EACH_REGISTER(bank, reg) evict(a, a->file.holds[bank][reg]);
  place_phis(a, &head);
  load_invariants(a, span);
  head.file = a->file;
  size_t top = code->bytes.count;
  store_phis(a, &head);
  walk_until(a, span.middle);

  size_t exit = jump_unless(a, instruction_at(a, span.middle));
  edge after = begin_edge(a, span.end);
  drop_dead(a);
  after.file = a->file;
  walk_until(a, span.end);

  conform(a, &head);
  if (!a->is_rehearsal) {
    int work = (int)lesser(instruction_at(a, span.end)->number, MAX_SPENT_WORK);
    a->target->aim(code, a->target->spend(code, work), top);
    emit_pause(a, &head.file);
    a->target->aim(code, jump_unless(a, NULL), top);
  }
  aim_here(a, exit);
  restore(a, &after.file);
  drop_dead(a);
  place_phis(a, &after);
  store_phis(a, &after);
}

static void walk_branch(allocator *a, control_span span) {
  size_t to_second = jump_unless(a, instruction_at(a, span.begin));
  drop_dead(a);
  register_file before = a->file;
  walk_until(a, span.middle);

  edge join = begin_edge(a, span.end);
  EACH_REGISTER(bank, reg) {
    ssa_value v = a->file.holds[bank][reg];
    if (a->live.of[v].last <= span.end)
      vacate(a, v);
    else if (v != before.holds[bank][reg])
      evict(a, v);
  }
  place_phis(a, &join);
  join.file = a->file;
  size_t to_end = jump_unless(a, NULL);

  aim_here(a, to_second);
  restore(a, &before);
  drop_dead(a);
  walk_until(a, span.end);
  conform(a, &join);
  aim_here(a, to_end);
  restore(a, &join.file);
  store_phis(a, &join);
}

/* Walks what follows the current position, and stops at `end`. */
static void walk_until(allocator *a, uint32_t end) {
  for (free_ended_slots(a, a->position); ++a->position < end; free_ended_slots(a, a->position)) {
    const ssa_instruction *at = instruction_at(a, a->position);
    switch (at->op) {
    case SSA_PHI: break;
    case SSA_LOOP: walk_loop(a, a->live.spans[a->position]); break;
    case SSA_IF: walk_branch(a, a->live.spans[a->position]); break;
    case SSA_CALL: walk_call(a, at); break;
    case SSA_RETURN:
      if (!a->is_rehearsal) a->target->leave(&a->out->code, (int)at->number);
      break;
    default: walk_plain(a);
    }
  }
}

static void walk(allocator a) {
  size_t values = a.f->values.count;
  *a.out = (assembled){.code = {.f = a.f}};
  a.of = NEW_ARRAY(scratch(), value_state, values);
  for (size_t v = 0; v < values; v++)
    a.of[v] = (value_state){
        .reg = NO_REGISTER, .phi_register = NO_REGISTER, .next_use = a.live.of[v].first_use};
  a.first_ending = NEW_ARRAY(scratch(), ssa_value, a.live.code.count);
  a.next_ending = NEW_ARRAY(scratch(), ssa_value, values);
  a.state_size = 8 * (1 + a.f->argument_count);
  a.parking = new_slot(&a, STATE_ALIGNMENT);
  PUSH(scratch(), a.out->entries, 0);
  a.target->enter(&a.out->code);
  walk_until(&a, (uint32_t)a.live.code.count);
  a.target->leave(&a.out->code, 0);
  a.out->locals_offset = (size_t)round_up((int64_t)a.state_size, STATE_ALIGNMENT);
}

void ssa_assemble(const ssa *f, assembled *out) {
  allocator a = {.f = f, .target = f->target, .out = out, .is_rehearsal = true};
  a.is_spilled = NEW_ARRAY(scratch(), bool, f->values.count);
  liveness_find(&a.live, f);
  walk(a);
  a.is_rehearsal = false;
  walk(a);
}
