/* Which variables depend on which, as one network over all routines, so that loops need no
 * iteration.
 */
#include "builder/transforms/flat/flat.h"

#include "hlo/size_rule.h"

typedef struct flow_link {
  variable *to;
  struct flow_link *next;
} flow_link;

static void add_link(variable *from, variable *to, flow_direction direction) {
  flow_link *link = NEW(scratch(), flow_link);
  *link = (flow_link){to, from->links[direction]};
  from->links[direction] = link;
}

void flow_join(variable *from, variable *to) {
  add_link(from, to, DOWNSTREAM);
  add_link(to, from, UPSTREAM);
}

static bool has_sizes(const variable *v) { return !v->shape || v->shape->dynamic; }

static variable *sizes_of(variable *v) {
  if (!v->sizes) flow_join(v->sizes = NEW(scratch(), variable), v);
  return v->sizes;
}

/* A variable with no shape is a junction, which joins many to many. */
static void connect(const flow_rules *rules, variable *from, variable *to) {
  if ((from->shape && !rules->carries(from->shape)) || (to->shape && !rules->carries(to->shape)))
    return;
  flow_join(from, to);
  if (rules->follows_sizes && has_sizes(from) && has_sizes(to))
    flow_join(sizes_of(from), sizes_of(to));
}

static void connect_while(const flow_rules *rules, const equation *s) {
  const routine *condition = &s->routines[0], *body = &s->routines[1];
  for (size_t i = 0; i < s->inputs.count; i++) {
    variable *carried = body->inputs.at[i];
    connect(rules, s->inputs.at[i], carried);
    connect(rules, body->outputs.at[i], carried);
    connect(rules, carried, condition->inputs.at[i]);
    connect(rules, carried, s->outputs.at[i]);
    if (rules->through_predicates && !is_invariant(body, i))
      connect(rules, condition->outputs.at[0], carried);
  }
}

static void connect_conditional(const flow_rules *rules, const equation *s) {
  for (size_t k = 0, next = 1; k < s->routine_count; k++) {
    const routine *branch = &s->routines[k];
    for (size_t i = 0; i < branch->inputs.count; i++)
      connect(rules, s->inputs.at[next++], branch->inputs.at[i]);
    for (size_t i = 0; i < s->outputs.count; i++)
      connect(rules, branch->outputs.at[i], s->outputs.at[i]);
  }
  for (size_t i = 0; rules->through_predicates && i < s->outputs.count; i++)
    connect(rules, s->inputs.at[0], s->outputs.at[i]);
}

static void connect_op(const flow_rules *rules, const equation *s) {
  bool has_one_output = s->outputs.count == 1;
  variable *junction = has_one_output ? s->outputs.at[0] : NEW(scratch(), variable);
  for (size_t i = 0; i < s->inputs.count; i++) connect(rules, s->inputs.at[i], junction);
  for (size_t i = 0; !has_one_output && i < s->outputs.count; i++)
    connect(rules, junction, s->outputs.at[i]);
}

static void connect_sizes(const equation *s) {
  for (size_t i = 0; i < s->outputs.count; i++)
    if (has_sizes(s->outputs.at[i])) sizes_of(s->outputs.at[i]);
  if (s->op->opcode == OP_GET_DIMENSION_SIZE &&
      dim_is_dynamic(s->inputs.at[0]->shape, s->op->dimensions.at[0]))
    flow_join(sizes_of(s->inputs.at[0]), s->outputs.at[0]);
  for (size_t i = 1; op_takes_sizes(s->op) && has_sizes(s->outputs.at[0]) && i < s->inputs.count;
       i++)
    if (s->op->opcode == OP_SET_DIMENSION_SIZE || dim_is_dynamic(s->op->shape, (int64_t)i - 1))
      flow_join(s->inputs.at[i], sizes_of(s->outputs.at[0]));
}

void flow_connect(const routine *flat, const flow_rules *rules) {
  for (size_t i = 0; i < flat->equations.count; i++) {
    const equation *s = &flat->equations.at[i];
    for (size_t k = 0; k < s->routine_count; k++) flow_connect(&s->routines[k], rules);
    if (rules->follows_sizes) connect_sizes(s);
    if (s->op->opcode == OP_WHILE)
      connect_while(rules, s);
    else if (s->op->opcode == OP_CONDITIONAL)
      connect_conditional(rules, s);
    else if (!rules->blocks(s->op))
      connect_op(rules, s);
  }
}

void flow_spread(variable *from, flow_direction direction) {
  variable_list pending = {0};
  PUSH(scratch(), pending, from);
  while (pending.count) {
    variable *next = pending.at[--pending.count];
    if (next->reached[direction]) continue;
    next->reached[direction] = true;
    for (const flow_link *link = next->links[direction]; link; link = link->next)
      PUSH(scratch(), pending, link->to);
  }
}
