/* PHP, built without thread safety. Only `php_kind` is for use outside this folder. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/php/layout.h"

extern const struct runtime_kind php_kind;

struct php {
	struct runtime runtime;
	const struct php_layout *layout; /* NULL until PHP has started */
	uint64_t executor_globals;
	uint64_t module_registry;
	uint64_t frameless_functions;	/* zend_flf_functions, or 0 before 8.4 */
	struct address_range evaluator; /* execute_ex */
	struct address_range opcache;	/* spans the code of opcache.so that walks have met */
	struct frame_cache cache;
};

/*
 * Adds the frames of all calls in progress. `opline` is the register in which the evaluator keeps
 * its place, and may hold anything. Each `stack_address` is set to the number of the call of the
 * evaluator that runs the frame, from 0 for the innermost.
 */
void php_read_frames(struct php *php, uint64_t opline, struct runtime_stack *stack);
