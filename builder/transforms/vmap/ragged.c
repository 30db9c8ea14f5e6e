/* Sizes that differ between elements. Padding them to one would cost what the bounds do, so that
 * work is done for one element at a time. What comes before it, and after, keeps the axis. */
#include "builder/transforms/vmap/batching.h"

#include "hlo/size_rule.h"

static bool any_is_ragged(variable_list variables) {
  for (size_t i = 0; i < variables.count; i++)
    if (is_ragged(variables.at[i])) return true;
  return false;
}

static bool is_ragged_equation(const equation *s) {
  return any_is_ragged(s->inputs) || any_is_ragged(s->outputs);
}

bool has_ragged_equation(const routine *r) {
  for (size_t i = 0; i < r->equations.count; i++)
    if (is_ragged_equation(&r->equations.at[i])) return true;
  return false;
}

/* Where an equation stands to the ragged ones, each of which both follows and feeds. */
typedef struct standing {
  bool follows, feeds;
  bool is_used_inside, is_used_outside; /* The loop. */
  bool is_inside, is_outside;           /* What is cheap and not mapped may be both. */
} standing;

typedef struct splitter {
  const routine *whole;
  standing *standings; /* By equation. */
  map makers;          /* From a variable to the standing of its equation. */
} splitter;

static standing *maker_of(const splitter *p, const variable *v) {
  return map_get_pointer(&p->makers, v);
}

/* Such an op must not overtake another, or a check. */
static bool may_be_seen(const hlo_op *op) {
  return op_has_side_effect(op) || op_has_foreign_call(op);
}

static void find_followers(splitter *p) {
  bool holds_back = false;
  for (size_t i = 0; i < p->whole->equations.count; i++) {
    const equation *s = &p->whole->equations.at[i];
    standing *own = &p->standings[i];
    own->follows = is_ragged_equation(s) || (holds_back && may_be_seen(s->op));
    for (size_t k = 0; k < s->inputs.count; k++) {
      const standing *maker = maker_of(p, s->inputs.at[k]);
      own->follows |= maker && maker->follows;
    }
    holds_back |= own->follows && (may_be_seen(s->op) || op_has_check(s->op));
    for (size_t k = 0; k < s->outputs.count; k++)
      *map_pointer_slot(&p->makers, s->outputs.at[k]) = own;
  }
}

/* Filler must be seen to be cut, or it is made at its bounds. Engines hoist it again. */
static bool is_worth_repeating(const hlo_op *op) {
  if (op->callee_count || op_has_check(op) || may_be_seen(op)) return false;
  return op_row(op)->flags & ELEMENTWISE || op->opcode == OP_CONSTANT || op->opcode == OP_IOTA ||
         op->opcode == OP_BROADCAST || op->opcode == OP_SET_DIMENSION_SIZE ||
         op->opcode == OP_GET_DIMENSION_SIZE;
}

/* The sort that starts a mask is linear only for one element. But a product gains from the axis,
 * and an array that a row is read from should stay out of the loop. */
static bool is_better_by_element(const hlo_op *op) {
  bool keeps_axis = op->opcode == OP_DOT || op->opcode == OP_CONVOLUTION ||
                    op->opcode == OP_DYNAMIC_SLICE || op->opcode == OP_GATHER;
  return op_has_size_rule(op) && !keeps_axis && !op_has_check(op) && !may_be_seen(op);
}

static void place_equations(splitter *p) {
  for (size_t i = 0; i < p->whole->outputs.count; i++) {
    standing *maker = maker_of(p, p->whole->outputs.at[i]);
    if (maker) maker->is_used_outside = true;
  }
  bool is_awaited = false;
  for (size_t i = p->whole->equations.count; i--;) {
    const equation *s = &p->whole->equations.at[i];
    standing *own = &p->standings[i];
    own->feeds |=
        is_ragged_equation(s) || (is_awaited && (may_be_seen(s->op) || op_has_check(s->op)));
    own->is_inside = own->follows && own->feeds;
    if (!own->follows && own->is_used_inside && is_mapped(s->outputs.at[0]))
      own->is_inside = !own->is_used_outside && is_better_by_element(s->op);
    own->is_outside = !own->is_inside;
    if (!own->follows && own->is_used_inside && !is_mapped(s->outputs.at[0]))
      own->is_inside = is_worth_repeating(s->op);
    is_awaited |= own->is_inside && may_be_seen(s->op);
    for (size_t k = 0; k < s->inputs.count; k++) {
      standing *maker = maker_of(p, s->inputs.at[k]);
      if (!maker) continue;
      maker->feeds |= own->feeds;
      maker->is_used_inside |= own->is_inside;
      maker->is_used_outside |= own->is_outside;
    }
  }
}

/* Adds those of the variables that are made on the other side of the loop's edge, once each. */
static void add_crossing(const splitter *p, variable_list *list, map *listed, variable_list used,
                         bool is_used_inside) {
  for (size_t i = 0; i < used.count; i++) {
    const standing *maker = maker_of(p, used.at[i]);
    bool is_at_hand = is_used_inside ? maker && maker->is_inside : !maker || maker->is_outside;
    if (is_at_hand || map_get_pointer(listed, used.at[i])) continue;
    *map_pointer_slot(listed, used.at[i]) = list;
    PUSH(scratch(), *list, used.at[i]);
  }
}

ragged_split split_at_ragged(const routine *r) {
  splitter p = {r, NEW_ARRAY(scratch(), standing, r->equations.count), {.memory = scratch()}};
  find_followers(&p);
  place_equations(&p);
  ragged_split split = {0};
  map listed = {.memory = scratch()};
  for (size_t i = 0; i < r->equations.count; i++) {
    const equation *s = &r->equations.at[i];
    if (p.standings[i].is_inside) {
      PUSH(scratch(), split.middle.equations, *s);
      add_crossing(&p, &split.middle.inputs, &listed, s->inputs, true);
    }
    if (!p.standings[i].is_outside) continue;
    routine *part = p.standings[i].follows ? &split.after : &split.before;
    PUSH(scratch(), part->equations, *s);
    add_crossing(&p, &split.middle.outputs, &listed, s->inputs, false);
  }
  add_crossing(&p, &split.middle.outputs, &listed, r->outputs, false);
  return split;
}
