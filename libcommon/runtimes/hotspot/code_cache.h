/* Finds what HotSpot has generated at an address. Nothing about a blob is kept, as it may go. */
#pragma once

#include "runtimes/hotspot/jvm.h"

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

/* Returns false if `pc` is in no blob that is in use. */
bool code_cache_find(const struct jvm *jvm, uint64_t pc, struct code_blob *blob);

/* Whether `pc` is in the code by which the interpreter resumes a method after a call. */
bool code_cache_is_return_entry(struct jvm *jvm, uint64_t pc);

static inline bool blob_is_nmethod(const struct code_blob *blob)
{
	return blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE;
}
