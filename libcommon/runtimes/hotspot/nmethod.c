#include "runtimes/hotspot/nmethod.h"

enum { MAX_INLINING_DEPTH = 128 };

/* What a key of the cache stands for. */
enum nmethod_lookup { LOOKUP_CALL, LOOKUP_SCOPE, LOOKUP_OWN };

/* Each compilation has its own id, so a key dies with its code when the address is reused. */
static struct frame_key cache_key(const struct jvm *jvm, const struct code_blob *blob,
				  enum nmethod_lookup lookup, uint64_t place)
{
	uint64_t id = vm_read(jvm, blob->extent.start, VM_NMETHOD_COMPILE_ID);

	return (struct frame_key){ { blob->extent.start, id, lookup, place } };
}

/* From version 23, the debug information lies outside the code cache. */
static uint64_t debug_section(const struct jvm *jvm, uint64_t nmethod, enum vm_field field)
{
	uint64_t base = vm_has(jvm, VM_NMETHOD_IMMUTABLE_DATA) ?
				vm_read(jvm, nmethod, VM_NMETHOD_IMMUTABLE_DATA) :
				nmethod;

	return vm_read_address(jvm, nmethod, field, base);
}

/* In versions 23 and 24 its offset counts from the blob's data. Then it left the code cache too. */
static uint64_t metadata_section(const struct jvm *jvm, uint64_t nmethod)
{
	if (vm_has(jvm, VM_BLOB_MUTABLE_DATA))
		return vm_read(jvm, nmethod, VM_BLOB_MUTABLE_DATA) +
		       vm_read(jvm, nmethod, VM_BLOB_RELOCATION_SIZE);
	return nmethod + vm_read(jvm, nmethod, VM_NMETHOD_METADATA) +
	       (vm_has(jvm, VM_NMETHOD_IMMUTABLE_DATA) ? vm_read(jvm, nmethod, VM_BLOB_DATA) : 0);
}

static uint64_t pc_of(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc_desc)
{
	return blob->code + (uint64_t)(int32_t)vm_read(jvm, pc_desc, VM_PC_DESC_PC);
}

/* The first PcDesc at `pc` or after it, or 0. */
static uint64_t find_pc_desc(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc)
{
	uint64_t first = debug_section(jvm, blob->extent.start, VM_NMETHOD_PCS);
	uint64_t end = debug_section(jvm, blob->extent.start, VM_NMETHOD_PCS_END);
	uint64_t size = vm_value(jvm, VM_PC_DESC_SIZEOF);
	uint64_t count = size && end > first ? (end - first) / size : 0;
	uint64_t low = 0;

	for (uint64_t high = count; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (pc_of(jvm, blob, first + middle * size) < pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? first + low * size : 0;
}

/* A scope gives its caller's offset, its method's index from 1, and its bytecode index plus 1. */
static const struct cached_frames *read_scopes(struct jvm *jvm, uint64_t nmethod, uint64_t offset,
					       struct frame_key key)
{
	uint64_t scopes = debug_section(jvm, nmethod, VM_NMETHOD_SCOPES);
	uint64_t metadata = metadata_section(jvm, nmethod);
	struct runtime_frame frames[MAX_INLINING_DEPTH];
	uint64_t method = 0;
	size_t count = 0;

	while (offset && count < COUNT_OF(frames)) {
		uint64_t address = scopes + offset;

		offset = vm_read_compressed(jvm, &address);
		uint64_t index = vm_read_compressed(jvm, &address);
		int64_t bci = (int64_t)vm_read_compressed(jvm, &address) + BCI_ENTRY;

		method = vm_word(jvm, metadata + (index - 1) * sizeof(method));
		if (!method_describe(jvm, method, bci, &frames[count++]))
			return NULL;
	}
	if (offset || !count || method != vm_read(jvm, nmethod, VM_NMETHOD_METHOD))
		return NULL;
	return frame_cache_add(&jvm->runtime, key, frames, count);
}

const struct cached_frames *nmethod_own_frame(struct jvm *jvm, const struct code_blob *blob,
					      int bci)
{
	struct frame_key key = cache_key(jvm, blob, LOOKUP_OWN, (uint64_t)bci);
	const struct cached_frames *known = frame_cache_find(&jvm->runtime, key);
	uint64_t method = vm_read(jvm, blob->extent.start, VM_NMETHOD_METHOD);
	struct runtime_frame frame;

	if (known || !method_describe(jvm, method, bci, &frame))
		return known;
	return frame_cache_add(&jvm->runtime, key, &frame, 1);
}

const struct cached_frames *nmethod_frames_at_call(struct jvm *jvm, const struct code_blob *blob,
						   uint64_t pc)
{
	struct frame_key key = cache_key(jvm, blob, LOOKUP_CALL, pc);
	const struct cached_frames *known = frame_cache_find(&jvm->runtime, key);
	uint64_t pc_desc = known ? 0 : find_pc_desc(jvm, blob, pc);

	if (!pc_desc || pc_of(jvm, blob, pc_desc) != pc)
		return known;
	return read_scopes(jvm, blob->extent.start, vm_read(jvm, pc_desc, VM_PC_DESC_SCOPE), key);
}

const struct cached_frames *nmethod_frames_at(struct jvm *jvm, const struct code_blob *blob,
					      uint64_t pc)
{
	uint64_t pc_desc = jvm->flags[FLAG_NON_SAFEPOINTS] ? find_pc_desc(jvm, blob, pc + 1) : 0;
	uint64_t scope = pc_desc ? vm_read(jvm, pc_desc, VM_PC_DESC_SCOPE) : 0;

	if (!scope)
		return nmethod_own_frame(jvm, blob, BCI_UNKNOWN);
	struct frame_key key = cache_key(jvm, blob, LOOKUP_SCOPE, scope);
	const struct cached_frames *known = frame_cache_find(&jvm->runtime, key);

	return known ? known : read_scopes(jvm, blob->extent.start, scope, key);
}

bool nmethod_is_deopt_handler(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc)
{
	uint64_t nmethod = blob->extent.start;

	return pc == vm_read_address(jvm, nmethod, VM_NMETHOD_DEOPT_HANDLER, nmethod) ||
	       pc == vm_read_address(jvm, nmethod, VM_NMETHOD_DEOPT_MH_HANDLER, nmethod);
}
