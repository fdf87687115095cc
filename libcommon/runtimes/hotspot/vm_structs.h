/*
 * Where HotSpot keeps things, as it says itself in the gHotSpotVM* tables that it exports for
 * debuggers. The tables are filled in at start-up, so they are read from the process.
 */
#pragma once

#include "base/error.h"
#include "runtimes/image.h"
#include "runtimes/memory.h"

/* vm_structs.c has HotSpot's own names for each. */
enum vm_field {
	VM_VERSION,
	VM_THREAD_COUNT,
	VM_THREAD_LIST,
	VM_INTERPRETER,
	VM_CALL_STUB_RETURN,
	VM_CODE_HEAPS,

	VM_ARRAY_LENGTH,
	VM_ARRAY_DATA,
	VM_HEAP_MEMORY,
	VM_HEAP_SEGMENT_MAP,
	VM_HEAP_SEGMENT_SHIFT,
	VM_SPACE_LOW,
	VM_SPACE_HIGH,
	VM_SPACE_LIMIT,
	VM_BLOCK_SIZEOF,
	VM_BLOCK_USED,

	VM_BLOB_NAME,
	VM_BLOB_SIZE,
	VM_BLOB_FRAME_SIZE,
	VM_BLOB_FRAME_COMPLETE,
	VM_BLOB_CODE,

	VM_NMETHOD_METHOD,
	VM_NMETHOD_COMPILE_ID,
	VM_NMETHOD_VERIFIED_ENTRY,
	VM_NMETHOD_STUBS,
	VM_NMETHOD_DEOPT_HANDLER,
	VM_NMETHOD_ORIGINAL_PC,
	VM_NMETHOD_PCS,
	VM_NMETHOD_PCS_END,
	VM_NMETHOD_SCOPES,
	VM_PC_DESC_SIZEOF,
	VM_PC_DESC_PC,
	VM_PC_DESC_SCOPE,

	VM_QUEUE_BUFFER,
	VM_QUEUE_END,
	VM_CODELET_SIZE,
	VM_CODELET_DESCRIPTION,

	VM_METHOD_CONST,
	VM_CONST_METHOD_SIZEOF,
	VM_CONST_METHOD_POOL,
	VM_CONST_METHOD_FLAGS,
	VM_CONST_METHOD_HAS_LINES,
	VM_CONST_METHOD_CODE_SIZE,
	VM_CONST_METHOD_NAME,
	VM_POOL_SIZEOF,
	VM_POOL_HOLDER,
	VM_KLASS_NAME,
	VM_SYMBOL_LENGTH,
	VM_SYMBOL_BODY,

	VM_THREAD_STACK_BASE,
	VM_THREAD_STACK_SIZE,
	VM_THREAD_ANCHOR,
	VM_ANCHOR_SP,
	VM_ANCHOR_FP,

	VM_FLAGS,
	VM_FLAG_COUNT,
	VM_FLAG_SIZEOF,
	VM_FLAG_NAME,
	VM_FLAG_ADDRESS,

	/* These are needed only to read objects: threads, with their names and locks. */
	VM_FIRST_OPTIONAL,
	VM_OOP_BASE = VM_FIRST_OPTIONAL,
	VM_OOP_SHIFT,
	VM_CLASS_BASE,
	VM_CLASS_SHIFT,
	VM_KLASS_SUPER,
	VM_KLASS_LAYOUT,
	VM_KLASS_POOL,
	VM_KLASS_FIELDS,
	VM_THREAD_NATIVE,
	VM_NATIVE_THREAD_ID,
	VM_THREAD_OBJECT,
	VM_THREAD_PENDING_MONITOR,
	VM_MONITOR_OBJECT,
	VM_MONITOR_OWNER,

	/* Only some versions have these, which is how the readers tell the layouts apart. */
	VM_FIRST_VARIANT,
	VM_SECURITY_VERSION = VM_FIRST_VARIANT,
	VM_THREAD_NEXT,
	VM_THREADS_LENGTH,
	VM_THREADS_DATA,
	VM_BLOB_DATA,
	VM_BLOB_MUTABLE_DATA,
	VM_BLOB_RELOCATION_SIZE,
	VM_NMETHOD_DEOPT_MH_HANDLER,
	VM_NMETHOD_METADATA,
	VM_NMETHOD_IMMUTABLE_DATA,
	VM_POOL_SOURCE_FILE,
	VM_KLASS_SOURCE_FILE,
	VM_KLASS_FIELD_COUNT,
	VM_THREAD_OWNER_ID,
	VM_THREAD_LOCK_STACK,
	VM_LOCK_STACK_TOP,
	VM_LOCK_STACK_BASE,
	VM_MONITOR_STACK_LOCKER,
	VM_Z_GLOBALS,
	VM_Z_BAD_MASK,
	VM_Z_SHIFT,

	VM_FIELD_COUNT
};

/* The JVM's -XX flags that matter here. */
enum vm_flag {
	FLAG_NARROW_OOPS,
	FLAG_NARROW_CLASSES,
	FLAG_COMPACT_HEADERS,
	FLAG_NON_SAFEPOINTS,
	FLAG_ZGC,
	FLAG_COUNT
};

enum { VM_TABLE_COUNT = 3, VM_COLUMN_COUNT = 6 };

/* The addresses of the exported variables that describe one table. */
struct vm_table {
	uint64_t entries;
	uint64_t stride;
	uint64_t columns[VM_COLUMN_COUNT];
};

struct vm_structs {
	struct target_memory *memory;
	unsigned version;    /* of Java; 0 until vm_structs_load() has succeeded */
	bool lacks_optional; /* fields */
	bool flags[FLAG_COUNT];
	struct vm_table tables[VM_TABLE_COUNT];
	struct {
		uint64_t value; /* an offset, a static member's address, a size or a constant */
		uint8_t size;	/* of a member */
		bool is_known;
		uint16_t row; /* of the name by which it is */
	} fields[VM_FIELD_COUNT];
};

/* Finds the tables. `vm` is zeroed, and needs its `memory` only later. */
MUST_CHECK struct error *vm_structs_init(struct vm_structs *vm, struct runtime_image *image);

/* Reads the tables. While the JVM has not started, that is no error, and `version` stays 0. */
MUST_CHECK struct error *vm_structs_load(struct vm_structs *vm);

static inline bool vm_has(const struct vm_structs *vm, enum vm_field field)
{
	return vm->fields[field].is_known;
}

static inline uint64_t vm_value(const struct vm_structs *vm, enum vm_field field)
{
	return vm->fields[field].value;
}

/* A member of `object`, which is 0 for a static one. One that the JVM lacks reads as 0. */
static inline uint64_t vm_read(const struct vm_structs *vm, uint64_t object, enum vm_field field)
{
	return target_integer(vm->memory, object + vm_value(vm, field), vm->fields[field].size);
}

/* For a member that is an address in some versions, and an offset from `base` in others. */
static inline uint64_t vm_read_address(const struct vm_structs *vm, uint64_t object,
				       enum vm_field field, uint64_t base)
{
	return vm_read(vm, object, field) + (vm->fields[field].size < sizeof(base) ? base : 0);
}

/* Reads a number in HotSpot's UNSIGNED5 coding, and moves `address` past it. */
uint32_t vm_read_compressed(const struct vm_structs *vm, uint64_t *address);
