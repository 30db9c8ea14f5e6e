#include "interp/fast/codegen/machine.h"

#include "interp/fast/kernels/isa.h"

#include <sys/mman.h>
#include <unistd.h>

/* AArch64's conditional jumps reach no further. */
enum { MAX_CODE_BYTES = 1 << 20 };

/* Roughly, instructions between returns to C. */
enum { BUDGET = 1 << 16 };

const processor *processor_for(const kernel_isa *isa) {
#if defined(__x86_64__)
  if (isa == &portable_isa || !__builtin_cpu_supports("bmi2")) return NULL;
  return isa == &avx512_isa ? &avx512_processor : &avx2_processor;
#elif defined(__aarch64__) && defined(__AARCH64EL__)
  (void)isa;
  return &aarch64_processor;
#else
  (void)isa;
  return NULL;
#endif
}

static void unmap(void *object) {
  const machine_code *code = object;
  munmap(code->pages, code->mapped_size);
}

static const void *copy_aligned(arena *memory, const void *bytes, size_t size) {
  char *room = arena_allocate_uninitialized(memory, size + STATE_ALIGNMENT, 1);
  room += -(uintptr_t)room % STATE_ALIGNMENT;
  return size ? memcpy(room, bytes, size) : room;
}

const machine_code *machine_code_new(arena *memory, ssa *f, size_t most_bytes) {
  assembled made;
  ssa_verify(f);
  ssa_assemble(f, &made);
  size_t size = made.code.bytes.count;
  machine_code *code = NEW(memory, machine_code);
  *code = (machine_code){
      .mapped_size = (size_t)round_up((int64_t)size, sysconf(_SC_PAGESIZE)),
      .state_size = made.locals_offset + f->local_size,
      .locals_offset = made.locals_offset,
      .constants = copy_aligned(memory, made.constants.at, made.constants.count),
      .entries = arena_copy(memory, made.entries.at, made.entries.count, sizeof(uint32_t))};
  if (size > MAX_CODE_BYTES || code->mapped_size > most_bytes)
    fail(HLO_LIMIT, "too much code to generate");
  code->pages =
      mmap(NULL, code->mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code->pages == MAP_FAILED) raise_error(error_out_of_memory());
  arena_defer(memory, unmap, code);
  memcpy(code->pages, made.code.bytes.at, size);
  if (mprotect(code->pages, code->mapped_size, PROT_READ | PROT_EXEC)) return NULL;
  __builtin___clear_cache(code->pages, code->pages + size);
  return code;
}

int machine_code_run(const machine_code *code, void *state, run_context *run) {
  int64_t *budget = state;
  *machine_argument(state, 0) = (int64_t)(intptr_t)((char *)state + code->locals_offset);
  int outcome = 0;
  do {
    *budget = BUDGET;
    machine_entry *entry = (machine_entry *)(uintptr_t)(code->pages + code->entries[-outcome]);
    outcome = entry(state, code->constants);
    if (run) run_spend(run, BUDGET - *budget);
  } while (outcome < 0);
  return outcome;
}
