/* Finds what HotSpot has generated at an address. Nothing about a blob is kept, as it may go. */
#pragma once

#include "runtimes/hotspot/vm_structs.h"

enum blob_kind {
	BLOB_INTERPRETER,
	BLOB_COMPILED, /* an nmethod made from bytecode */
	BLOB_NATIVE,   /* an nmethod that wraps a native method */
	BLOB_ADAPTER,  /* between the calling conventions of interpreted and compiled code */
	BLOB_UPCALL,   /* by which a foreign function calls Java */
	BLOB_DISPATCH, /* passes a virtual call on to its method */
	BLOB_THAW,     /* brings a virtual thread's frames back from the heap */
	BLOB_ROUTINES, /* hashes, ciphers, copies of arrays and the like */
	BLOB_STUB,
};

struct code_blob {
	enum blob_kind kind;
	struct address_range extent; /* starts with the CodeBlob structure */
	uint64_t code;		     /* the first instruction */
	uint32_t frame_size;	     /* in bytes, with the return address; 0 if not fixed */
};

enum { MAX_CODE_HEAPS = 8, MAX_RETURN_CODELETS = 8 };

struct code_heap {
	uint64_t address; /* of the CodeHeap structure */
	uint64_t start;
	uint64_t segment_map;
	unsigned segment_shift;
};

struct code_cache {
	const struct vm_structs *vm;
	struct address_range bounds;
	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;
	struct address_range return_codelets[MAX_RETURN_CODELETS];
	size_t return_codelet_count;
};

void code_cache_init(struct code_cache *cache, const struct vm_structs *vm);

/* Returns false if `pc` is in no blob that is in use. */
bool code_cache_find(const struct code_cache *cache, uint64_t pc, struct code_blob *blob);

/* Whether `pc` is in the code by which the interpreter resumes a method after a call. */
bool code_cache_is_return_entry(struct code_cache *cache, uint64_t pc);

static inline bool blob_is_nmethod(const struct code_blob *blob)
{
	return blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE;
}
