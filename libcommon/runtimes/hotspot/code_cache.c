#include "runtimes/hotspot/code_cache.h"

enum {
	FREE_SEGMENT = 0xff,
	MAX_SEGMENT_HOPS = 4096,
	MAX_FRAME_WORDS = 1 << 20,
	MAX_CODELETS = 1024,
	MAX_NAME_SIZE = 200,
};

static void add_heap(struct code_cache *cache, uint64_t heap)
{
	const struct vm_structs *vm = cache->vm;
	uint64_t space = heap + vm_value(vm, VM_HEAP_MEMORY);
	uint64_t start = vm_read(vm, space, VM_SPACE_LOW);

	cache->heaps[cache->heap_count++] = (struct code_heap){
		heap,
		start,
		vm_read(vm, heap + vm_value(vm, VM_HEAP_SEGMENT_MAP), VM_SPACE_LOW),
		vm_read(vm, heap, VM_HEAP_SEGMENT_SHIFT) % 64,
	};
	cache->bounds.start = MIN(cache->bounds.start, start);
	cache->bounds.end = MAX(cache->bounds.end, vm_read(vm, space, VM_SPACE_LIMIT));
}

void code_cache_init(struct code_cache *cache, const struct vm_structs *vm)
{
	uint64_t heaps = vm_read(vm, 0, VM_CODE_HEAPS);

	*cache = (struct code_cache){ .vm = vm, .bounds.start = UINT64_MAX };
	if (vm->version == 8) {
		add_heap(cache, heaps); /* it has only one, and no array */
		return;
	}
	for (size_t i = 0; i < MAX_CODE_HEAPS && i < vm_read(vm, heaps, VM_ARRAY_LENGTH); i++)
		add_heap(cache, target_u64(vm->memory,
					   vm_read(vm, heaps, VM_ARRAY_DATA) + i * sizeof(heaps)));
}

static const struct code_heap *find_heap(const struct code_cache *cache, uint64_t pc)
{
	const struct vm_structs *vm = cache->vm;

	for (size_t i = 0; i < cache->heap_count; i++) {
		const struct code_heap *heap = &cache->heaps[i];
		uint64_t space = heap->address + vm_value(vm, VM_HEAP_MEMORY);

		if (pc >= heap->start && pc < vm_read(vm, space, VM_SPACE_HIGH))
			return heap;
	}
	return NULL;
}

/* The map has a byte for each segment: how far to go back towards the start of its block. */
static uint64_t find_block(const struct vm_structs *vm, const struct code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;

	for (size_t i = 0; i < MAX_SEGMENT_HOPS; i++) {
		uint8_t hop = target_u8(vm->memory, heap->segment_map + segment);

		if (!hop)
			return heap->start + (segment << heap->segment_shift);
		if (hop == FREE_SEGMENT || hop > segment)
			break;
		segment -= hop;
	}
	return 0;
}

static enum blob_kind classify_blob(const struct vm_structs *vm, uint64_t blob)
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

	target_read(vm->memory, vm_read(vm, blob, VM_BLOB_NAME), name, sizeof(name));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_has_prefix(name, names[i].prefix))
			return names[i].kind;
	return BLOB_STUB;
}

bool code_cache_find(const struct code_cache *cache, uint64_t pc, struct code_blob *blob)
{
	const struct vm_structs *vm = cache->vm;
	const struct code_heap *heap = find_heap(cache, pc);
	uint64_t block = heap ? find_block(vm, heap, pc) : 0;

	if (!block || !vm_read(vm, block, VM_BLOCK_USED))
		return false;
	uint64_t start = block + vm_value(vm, VM_BLOCK_SIZEOF);
	uint64_t frame_words = vm_read(vm, start, VM_BLOB_FRAME_SIZE);

	*blob = (struct code_blob){
		.kind = classify_blob(vm, start),
		.extent = { start, start + vm_read(vm, start, VM_BLOB_SIZE) },
		.code = vm_read_address(vm, start, VM_BLOB_CODE, start),
		.frame_size = frame_words < MAX_FRAME_WORDS ? (uint32_t)frame_words * 8 : 0,
	};
	return pc >= blob->code && pc < blob->extent.end;
}

static void find_return_codelets(struct code_cache *cache)
{
	const struct vm_structs *vm = cache->vm;
	uint64_t queue = vm_read(vm, 0, VM_INTERPRETER);
	uint64_t codelet = vm_read(vm, queue, VM_QUEUE_BUFFER);
	uint64_t end = codelet + vm_read(vm, queue, VM_QUEUE_END);
	SCOPED(buffer) description = { 0 };

	for (size_t i = 0; i < MAX_CODELETS && codelet < end; i++) {
		struct address_range range = { codelet,
					       codelet + vm_read(vm, codelet, VM_CODELET_SIZE) };

		description.size = 0;
		target_append_text(vm->memory, vm_read(vm, codelet, VM_CODELET_DESCRIPTION),
				   MAX_NAME_SIZE, &description);
		if (strstr(buffer_text(&description), "return entry points") &&
		    cache->return_codelet_count < MAX_RETURN_CODELETS)
			cache->return_codelets[cache->return_codelet_count++] = range;
		codelet = range.end;
	}
}

bool code_cache_is_return_entry(struct code_cache *cache, uint64_t pc)
{
	/* The interpreter is generated after the first thread starts, but before it runs. */
	if (!cache->return_codelet_count)
		find_return_codelets(cache);
	for (size_t i = 0; i < cache->return_codelet_count; i++)
		if (address_range_holds(cache->return_codelets[i], pc))
			return true;
	return false;
}
