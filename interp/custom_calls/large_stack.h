/* Room for code of others that needs more stack than the manual asks of a calling thread. */
#ifndef INTERP_CUSTOM_CALLS_LARGE_STACK_H
#define INTERP_CUSTOM_CALLS_LARGE_STACK_H

/* Calls `function`, which must not raise, on this thread but on another stack. That costs a few
 * microseconds. Raises if the stack cannot be had. */
void call_on_large_stack(void (*function)(void *), void *argument);

#endif
