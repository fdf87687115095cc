/* Where a running JVM keeps things. It fills in its tables as it starts, so they are read live. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/hotspot/fields.h"

/* The JVM's -XX flags that matter here. */
enum vm_flag {
	FLAG_NARROW_OOPS,
	FLAG_NARROW_CLASSES,
	FLAG_COMPACT_HEADERS,
	FLAG_NON_SAFEPOINTS,
	FLAG_ZGC,
	FLAG_COUNT
};

enum { VM_TABLE_COUNT = 3, VM_COLUMN_COUNT = 6, MAX_CODE_HEAPS = 8, MAX_RETURN_CODELETS = 8 };

/* The addresses of the exported variables that describe one table. */
struct vm_table {
	uint64_t entries;
	uint64_t stride;
	uint64_t columns[VM_COLUMN_COUNT];
};

struct code_heap {
	uint64_t space; /* the address of its VirtualSpace */
	uint64_t start;
	uint64_t segment_map;
	unsigned segment_shift;
};

struct jvm {
	struct runtime runtime;
	struct vm_table tables[VM_TABLE_COUNT];

	/* Set by jvm_is_ready(). */
	unsigned version;    /* of Java; 0 until then */
	bool lacks_optional; /* fields */
	bool flags[FLAG_COUNT];
	struct vm_entry {
		uint64_t value; /* an offset, a static member's address, a size or a constant */
		uint8_t size;	/* of a member */
		bool is_known;
	} fields[VM_FIELD_COUNT];
	struct address_range code_cache;
	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;

	struct address_range return_codelets[MAX_RETURN_CODELETS];
	size_t return_codelet_count;
	/* From a pc in StubRoutines, which are never freed, to a term for its frame pointer. */
	struct table routine_frames;
	struct arena arena;
};

/* Finds the tables. */
MUST_CHECK struct error *jvm_init(struct jvm *jvm, struct runtime_image *image);

/* Reads the tables, once the JVM has started. Returns whether they can be used. */
bool jvm_is_ready(struct jvm *jvm);

static inline bool vm_has(const struct jvm *jvm, enum vm_field field)
{
	return jvm->fields[field].is_known;
}

static inline uint64_t vm_value(const struct jvm *jvm, enum vm_field field)
{
	return jvm->fields[field].value;
}

static inline uint64_t vm_word(const struct jvm *jvm, uint64_t address)
{
	return target_u64(jvm->runtime.memory, address);
}

/* A member of `object`, which is 0 for a static one. One that the JVM lacks reads as 0. */
static inline uint64_t vm_read(const struct jvm *jvm, uint64_t object, enum vm_field field)
{
	return target_integer(jvm->runtime.memory, object + vm_value(jvm, field),
			      jvm->fields[field].size);
}

/* For a member that is an address in some versions, and an offset from `base` in others. */
static inline uint64_t vm_read_address(const struct jvm *jvm, uint64_t object, enum vm_field field,
				       uint64_t base)
{
	return vm_read(jvm, object, field) + (jvm->fields[field].size < sizeof(base) ? base : 0);
}

/* Reads a number in HotSpot's UNSIGNED5 coding, and moves `address` past it. */
uint32_t vm_read_compressed(const struct jvm *jvm, uint64_t *address);
