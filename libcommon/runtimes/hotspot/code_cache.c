#include "runtimes/hotspot/code_cache.h"

enum {
	FREE_SEGMENT = 0xff,
	MAX_SEGMENT_HOPS = 4096,
	MAX_FRAME_WORDS = 1 << 20,
	MAX_CODELETS = 1024,
	MAX_NAME_SIZE = 200,
};

static const struct code_heap *find_heap(const struct jvm *jvm, uint64_t pc)
{
	for (const struct code_heap *heap = jvm->heaps; heap < jvm->heaps + jvm->heap_count; heap++)
		if (pc >= heap->start && pc < vm_read(jvm, heap->space, VM_SPACE_HIGH))
			return heap;
	return NULL;
}

/* The map has a byte for each segment: how far to go back towards the start of its block. */
static uint64_t find_block(const struct jvm *jvm, const struct code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;

	for (size_t i = 0; i < MAX_SEGMENT_HOPS; i++) {
		uint8_t hop = target_u8(jvm->runtime.memory, heap->segment_map + segment);

		if (!hop)
			return heap->start + (segment << heap->segment_shift);
		if (hop == FREE_SEGMENT || hop > segment)
			break;
		segment -= hop;
	}
	return 0;
}

static enum blob_kind classify_blob(const struct jvm *jvm, uint64_t blob)
{
	static const struct {
		enum blob_kind kind;
		const char *prefix;
	} names[] = {
		{ BLOB_COMPILED, "nmethod" },		{ BLOB_INTERPRETER, "Interpreter" },
		{ BLOB_NATIVE, "native nmethod" },	{ BLOB_ADAPTER, "I2C/C2I adapters" },
		{ BLOB_UPCALL, "upcall_stub" },		{ BLOB_DISPATCH, "vtable chunks" },
		{ BLOB_DISPATCH, "InlineCacheBuffer" }, { BLOB_THAW, "StubRoutines (cont" },
		{ BLOB_ROUTINES, "StubRoutines" },
	};
	char name[sizeof("StubRoutines (cont")];

	target_read(jvm->runtime.memory, vm_read(jvm, blob, VM_BLOB_NAME), name, sizeof(name));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_has_prefix(name, names[i].prefix))
			return names[i].kind;
	return BLOB_STUB;
}

bool code_cache_find(const struct jvm *jvm, uint64_t pc, struct code_blob *blob)
{
	const struct code_heap *heap = find_heap(jvm, pc);
	uint64_t block = heap ? find_block(jvm, heap, pc) : 0;

	if (!block || !vm_read(jvm, block, VM_BLOCK_USED))
		return false;
	uint64_t start = block + vm_value(jvm, VM_BLOCK_SIZEOF);
	uint64_t frame_words = vm_read(jvm, start, VM_BLOB_FRAME_SIZE);

	*blob = (struct code_blob){
		.kind = classify_blob(jvm, start),
		.extent = { start, start + vm_read(jvm, start, VM_BLOB_SIZE) },
		.code = vm_read_address(jvm, start, VM_BLOB_CODE, start),
		.frame_size = frame_words < MAX_FRAME_WORDS ? (uint32_t)frame_words * 8 : 0,
	};
	return pc >= blob->code && pc < blob->extent.end;
}

static void find_return_codelets(struct jvm *jvm)
{
	uint64_t queue = vm_read(jvm, 0, VM_INTERPRETER);
	uint64_t codelet = vm_read(jvm, queue, VM_QUEUE_BUFFER);
	uint64_t end = codelet + vm_read(jvm, queue, VM_QUEUE_END);
	SCOPED(buffer) description = { 0 };

	for (size_t i = 0; i < MAX_CODELETS && codelet < end; i++) {
		struct address_range range = { codelet,
					       codelet + vm_read(jvm, codelet, VM_CODELET_SIZE) };

		description.size = 0;
		target_append_text(jvm->runtime.memory,
				   vm_read(jvm, codelet, VM_CODELET_DESCRIPTION), MAX_NAME_SIZE,
				   &description);
		if (strstr(buffer_text(&description), "return entry points") &&
		    jvm->return_codelet_count < MAX_RETURN_CODELETS)
			jvm->return_codelets[jvm->return_codelet_count++] = range;
		codelet = range.end;
	}
}

bool code_cache_is_return_entry(struct jvm *jvm, uint64_t pc)
{
	/* The interpreter is generated after the first thread starts, but before it runs. */
	if (!jvm->return_codelet_count)
		find_return_codelets(jvm);
	for (size_t i = 0; i < jvm->return_codelet_count; i++)
		if (address_range_holds(jvm->return_codelets[i], pc))
			return true;
	return false;
}
