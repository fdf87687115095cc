/* PHP, built without thread safety. Offsets are named after the struct and member in its source. */
#pragma once

#include "runtimes/frame_cache.h"

/* What is the same in all versions. */
enum {
	HASH_TABLE_DATA = 16,
	HASH_TABLE_USED = 24,
	BUCKET_SIZE = 32,
	MODULE_API = 4,
	MODULE_VERSION = 88,
	STRING_LENGTH = 16,
	STRING_TEXT = 24,
	ZVAL_TYPE = 8,
	CLASS_NAME = 8,
	FUNCTION_FLAGS = 4,
	FUNCTION_NAME = 8,
	FUNCTION_SCOPE = 16,
	OP_RESULT = 16,
	OP_EXTENDED_VALUE = 20,
	OP_LINE = 24,
	OP_OPCODE = 28,
	OP_SIZE = 32,
	CALL_OPLINE = 0, /* a call is a zend_execute_data */
	CALL_FUNCTION = 24,
	CALL_THIS = 32,
	CALL_INFO = 40,
	CALL_PREVIOUS = 48,
	GENERATOR_CALL = 56,
	GENERATOR_PARENT = 152,
	GENERATOR_PLACEHOLDER = 184,
};

enum {
	IS_NULL = 1,
	ZEND_ACC_IMMUTABLE = 1 << 7,
	ZEND_CALL_TOP = 1 << 17,

	ZEND_INTERNAL_FUNCTION = 1,
	ZEND_USER_FUNCTION = 2,
	ZEND_EVAL_CODE = 4,

	ZEND_INCLUDE_OR_EVAL = 73,
	ZEND_HANDLE_EXCEPTION = 149,
	ZEND_FRAMELESS_ICALL_0 = 204,
	ZEND_FRAMELESS_ICALL_3 = 207,
};

/* What differs. Extensions depend on these too, so they hold for all builds of one API. */
struct php_layout {
	uint32_t api; /* ZEND_MODULE_API_NO */
	uint16_t globals_current_call;
	uint16_t op_array_last;
	uint16_t op_array_opcodes;
	uint16_t op_array_filename;
	uint16_t op_array_line_start;
};

struct php {
	struct runtime runtime;
	const struct php_layout *layout; /* NULL until PHP has started */
	uint64_t executor_globals;
	uint64_t module_registry;
	uint64_t frameless_functions;	/* zend_flf_functions, or 0 before 8.4 */
	struct address_range evaluator; /* execute_ex */
	struct address_range opcache;	/* spans the code of opcache.so that walks have met */
};

/*
 * Adds the frames of all calls in progress. `opline` is the register in which the evaluator keeps
 * its place, and may hold anything. Each `stack_address` is set to the number of the call of the
 * evaluator that runs the frame, from 0 for the innermost.
 */
void php_read_frames(struct php *php, uint64_t opline, struct runtime_stack *stack);
