#ifndef TESTS_CODEGEN_HELPERS_H
#define TESTS_CODEGEN_HELPERS_H

#include "interp/fast/codegen/machine.h"
#include "tests/support/support.h"
#include "tests/support/tiers.h"

#define FORMAT(...) arena_printf(scratch(), __VA_ARGS__)

/* A test whose body runs in a trap, once for each instruction set that code is generated for. */
#define FOR_EACH_ISA(suite, name)                                                                  \
  static void suite##_##name##_body(const char *isa);                                              \
  Test(suite, name) { for_each_isa(suite##_##name##_body); }                                       \
  static void suite##_##name##_body(const char *isa)
void for_each_isa(void (*body)(const char *isa));

/* Held by scratch(). */
hlo_module *held_module(const char *text);

/* The bytes of this process's nameless executable memory. Fails the test if any is writable. */
size_t executable_bytes(void);

#endif
