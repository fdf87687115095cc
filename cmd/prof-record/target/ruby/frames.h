/* Walks and names the stacks of Ruby's threads. */
#pragma once

#include "prof-record/target/ruby/vm.h"

/* The `walk` of struct interpreter_hooks. */
void frames_walk(struct thread_handle handle, struct script_stack *stack);

/* Marks, for the garbage collector, the frames that are remembered. */
void frames_mark(void);
