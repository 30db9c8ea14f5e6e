/* Control flow, collectives, feeds and the observer. */
#include "tests/reference/checks.h"

#include <stdio.h>
#include <string.h>

Test(control, an_index_out_of_range_takes_the_last_branch) {
  GIVES("same {\n"
        " ROOT a = s32[] parameter(0)\n"
        "}\n"
        "minus {\n"
        " a = s32[] parameter(0)\n"
        " ROOT b = negate(a)\n"
        "}\n"
        "ENTRY main {\n"
        "i = s32[] constant(-3)\n"
        "zero = s32[] constant(0)\n"
        "a = conditional(i, i, i), branch_computations={same, minus}\n"
        "b = conditional(zero, i, i), branch_computations={same, minus}\n"
        "ROOT t = tuple(a, b)\n"
        "}",
        "(s32[] 3, s32[] -3)", 0);
}

Test(control, scan) {
  GIVES("step {\n"
        " x = s32[2] parameter(0)\n"
        " carry = s32[2] parameter(1)\n"
        " next = add(x, carry)\n"
        " ROOT t = tuple(carry, next)\n"
        "}\n"
        "ENTRY main {\n"
        "x = s32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})\n"
        "start = s32[2] constant({10, 20})\n"
        "none_size = s32[] constant(0)\n"
        "none = set-dimension-size(x, none_size), dimensions={0}\n"
        "a = scan(x, start), dimensions={0}, num_carries=1, to_apply=step\n"
        "b = scan(x, start), dimensions={0}, num_carries=1, is_reverse=true, to_apply=step\n"
        "c = scan(none, start), dimensions={0}, num_carries=1, to_apply=step\n"
        "ROOT t = tuple(a, b, c)\n"
        "}",
        "((s32[3,2] {{10, 20}, {11, 22}, {14, 26}}, s32[2] {19, 32}), (s32[3,2] {{18, 30}, "
        "{15, 26}, {10, 20}}, s32[2] {19, 32}), (s32[0,2] {}, s32[2] {10, 20}))",
        0);
}

Test(control, collectives_are_a_group_of_one) {
  GIVES(REDUCER("sum", "s32", "add") "ENTRY main {\n"
                                     "x = s32[3] constant({1, 2, 3})\n"
                                     "a = all-reduce(x), replica_groups={{0}}, to_apply=sum\n"
                                     "b = s32[3] all-gather(a), dimensions={0}\n"
                                     "c = s32[3] reduce-scatter(b), dimensions={0}, to_apply=sum\n"
                                     "d = all-to-all(c), dimensions={0}\n"
                                     "e = collective-broadcast(d)\n"
                                     "f = collective-reduce(e), to_apply=sum\n"
                                     "g = collective-permute(f), source_target_pairs={{0,0}}\n"
                                     "h = collective-permute(f), source_target_pairs={}\n"
                                     "both = all-reduce(g, h), to_apply=sum\n"
                                     "id = replica-id()\n"
                                     "ROOT t = tuple(both, id)\n"
                                     "}",
        "((s32[3] {1, 2, 3}, s32[3] {0, 0, 0}), u32[] 0)", 0);
}

Test(control, ragged_all_to_all) {
  GIVES("x = s32[3] constant({1, 2, 3})\n"
        "out = s32[4] constant({9, 9, 9, 9})\n"
        "one = s32[1] constant({1})\n"
        "two = s32[1] constant({2})\n"
        "ROOT r = ragged-all-to-all(x, out, one, two, two, two)",
        "s32[4] {9, 9, 2, 3}", 0);
  RUN_FAILS("x = s32[3] constant({1, 2, 3})\n"
            "two = s32[1] constant({2})\n"
            "ROOT r = ragged-all-to-all(x, x, two, two, two, two)",
            "out of range");
}

Test(control, asynchronous_pairs) {
  GIVES(REDUCER("sum", "s32",
                "add") "minus {\n"
                       " a = s32[3] parameter(0)\n"
                       " ROOT b = negate(a)\n"
                       "}\n"
                       "ENTRY main {\n"
                       "x = s32[3] constant({1, 2, 3})\n"
                       "a = copy-start(x)\n"
                       "b = copy-done(a)\n"
                       "c = ((s32[3]), s32[3], u32[]) async-start(b), calls=minus\n"
                       "d = async-update(c)\n"
                       "e = async-done(d)\n"
                       "f = all-reduce-start(e), to_apply=sum\n"
                       "g = all-reduce-done(f)\n"
                       "h = (s32[3], s32[3]) all-gather-start(g), dimensions={0}\n"
                       "i = all-gather-done(h)\n"
                       "j = (s32[3], s32[3], u32[], u32[]) collective-permute-start(i), "
                       "source_target_pairs={{0,0}}\n"
                       "k = collective-permute-done(j)\n"
                       "token = after-all()\n"
                       "l = add-dependency(k, token)\n"
                       "m = opt-barrier(l)\n"
                       "ROOT n = fusion(m), kind=kLoop, calls=minus\n"
                       "}",
        "s32[3] {1, 2, 3}", 0);
}

Test(control, more_devices_are_refused_by_name) {
  REFUSED(
      REDUCER("sum", "s32", "add") "ENTRY main {\n"
                                   "x = s32[3] constant({1, 2, 3})\n"
                                   "ROOT y = all-reduce(x), replica_groups={{0,1}}, to_apply=sum\n"
                                   "}",
      "y = all-reduce(s32[3]): it needs several devices");
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT y = s32[6] all-gather(x), dimensions={0}",
          "several devices");
  REFUSED("HloModule m, replica_count=2\n" REDUCER("sum", "s32",
                                                   "add") "ENTRY main {\n"
                                                          "x = s32[3] constant({1, 2, 3})\n"
                                                          "ROOT y = all-reduce(x), to_apply=sum\n"
                                                          "}",
          "several devices");
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "t = after-all()\n"
          "ROOT y = send(x, t), channel_id=1",
          "several devices");
}

Test(control, elided_constants_are_refused) {
  REFUSED("ROOT x = f32[99] constant({...})", "print_large_constants");
}

static hlo_error *supply(void *context, const hlo_op *op, const hlo_shape *shape,
                         hlo_literal **value) {
  (void)op, (void)shape;
  *value = hlo_literal_retain(*(hlo_literal **)context);
  return NULL;
}

static hlo_error *keep(void *context, const hlo_op *op, hlo_literal *value) {
  (void)op;
  hlo_literal_release(*(hlo_literal **)context);
  *(hlo_literal **)context = hlo_literal_retain(value);
  return NULL;
}

static const char feeds[] =
    "t = after-all()\n"
    "in = (s32[<=3], token[]) infeed(t)\n"
    "x = get-tuple-element(in), index=0\n"
    "y = add(x, x)\n"
    "sending = send(y, t), channel_id=1, is_host_transfer=true\n"
    "sent = send-done(sending), channel_id=1, is_host_transfer=true\n"
    "receiving = (s32[<=3], u32[], token[]) recv(sent), channel_id=2, is_host_transfer=true\n"
    "received = recv-done(receiving), channel_id=2, is_host_transfer=true\n"
    "z = get-tuple-element(received), index=0\n"
    "w = negate(z)\n"
    "ROOT out = outfeed(w, sent)";

Test(control, feeds_and_host_transfers_use_the_callbacks) {
  hlo_literal *held = literal_of("s32[2] {1, 2}");
  OK(run_text(feeds, NULL, &(hlo_run_options){.context = &held, .infeed = supply, .outfeed = keep},
              NULL));
  FAILS(run_text(feeds, NULL, &(hlo_run_options){.context = &held, .infeed = supply}, NULL),
        "no outfeed callback");
  RUN_FAILS(feeds, "no infeed callback");
  TAKE_EXPECTING(held, "s32[2] {-2, -4}");
}

Test(control, an_infeed_must_fit_its_shape) {
  hlo_literal *held = literal_of("s32[4] {1, 2, 3, 4}");
  FAILS(run_text(feeds, NULL, &(hlo_run_options){.context = &held, .infeed = supply}, NULL),
        "gave s32[4] where s32[<=3] is declared");
  FAILS(run_text("t = after-all()\nROOT in = (s32[5], token[]) infeed(t)", NULL,
                 &(hlo_run_options){.context = &held, .infeed = supply}, NULL),
        "gave s32[4] where s32[5] is declared");
  hlo_literal_release(held);
}

static hlo_error *note(void *context, const hlo_op *op, hlo_literal *const *operands,
                       size_t operand_count, hlo_literal *value) {
  if (strcmp(hlo_op_name(op), "stop") == 0) return hlo_error_new(HLO_CANCELLED, "enough");
  char *log = context;
  const int32_t *first = hlo_literal_data(value),
                *from = operand_count ? hlo_literal_data(operands[0]) : first;
  sprintf(log + strlen(log), "%s:%d>%d ", hlo_op_name(op), *from, *first);
  return NULL;
}

Test(control, the_observer_sees_every_value_outside_reducers) {
  char log[200] = "";
  hlo_error *error =
      run_text(REDUCER("sum", "s32", "add") "ENTRY main {\n"
                                            "one = s32[] constant(1)\n"
                                            "x = s32[100] broadcast(one), dimensions={}\n"
                                            "y = add(x, x)\n"
                                            "z = reduce(y, one), dimensions={0}, to_apply=sum\n"
                                            "ROOT stop = negate(z)\n}",
               NULL, &(hlo_run_options){.context = log, .observe = note}, NULL);
  cr_assert_str_eq(log, "one:1>1 x:1>1 y:1>2 z:2>201 ");
  cr_assert_str_eq(hlo_error_message(error), "enough");
  hlo_error_free(error);
}
