#include "runtimes/hotspot/chunks.h"

#include "runtimes/hotspot/objects.h"

enum { WORD = 8, MAX_CHUNKS = 1024, MAX_COPY_SIZE = 1 << 20 };

#define CONTINUATION_CLASS "jdk/internal/vm/Continuation"
#define CHUNK_CLASS "jdk/internal/vm/StackChunk"

void chunk_reader_deinit(struct chunk_reader *reader)
{
	jvm_deinit(&reader->jvm);
	target_memory_deinit(&reader->memory);
	error_destroy(reader->refusal);
}

/* The address of a field, or 0. These classes are never unloaded, so it is looked up once. */
static uint64_t find_field(struct chunk_reader *reader, uint64_t object, enum chunk_field field)
{
	static const char *const names[CHUNK_FIELD_COUNT][2] = {
		[THREAD_CONTINUATION] = { "java/lang/Thread", "cont" },
		[CONTINUATION_TAIL] = { CONTINUATION_CLASS, "tail" },
		[CHUNK_PARENT] = { CHUNK_CLASS, "parent" },
		[CHUNK_SP] = { CHUNK_CLASS, "sp" },
		[CHUNK_BOTTOM] = { CHUNK_CLASS, "bottom" },
		[CHUNK_SIZE] = { CHUNK_CLASS, "size" },
		[CHUNK_ARGUMENTS] = { CHUNK_CLASS, "argsize" },
	};

	if (object && reader->offsets[field])
		return object + reader->offsets[field];

	uint64_t address =
		java_find_field(&reader->jvm.vm, object, names[field][0], names[field][1]);

	if (address)
		reader->offsets[field] = address - object;
	return address;
}

/* An object whose mark word ends in 11 has been moved, and this copy of it may be stale. */
static uint64_t follow(struct chunk_reader *reader, uint64_t object, enum chunk_field field)
{
	enum { FORWARDED = 3 };

	if ((target_u8(&reader->memory, object) & FORWARDED) == FORWARDED)
		return 0;
	return java_reference_at(&reader->jvm.vm, find_field(reader, object, field));
}

/* A chunk's fields count in words. */
static uint64_t read_size(struct chunk_reader *reader, uint64_t chunk, enum chunk_field field)
{
	return (uint64_t)target_u32(&reader->memory, find_field(reader, chunk, field)) * WORD;
}

/* Where its frames end. Some versions give their arguments' size, and not the place. */
static uint64_t read_bottom(struct chunk_reader *reader, uint64_t chunk)
{
	if (!reader->offsets[CHUNK_ARGUMENTS] && find_field(reader, chunk, CHUNK_BOTTOM))
		return read_size(reader, chunk, CHUNK_BOTTOM);
	return read_size(reader, chunk, CHUNK_SIZE) - read_size(reader, chunk, CHUNK_ARGUMENTS);
}

static bool copy_chunk(struct chunk_reader *reader, uint64_t chunk, struct buffer *copy)
{
	const struct vm_structs *vm = &reader->jvm.vm;
	struct memory_source *source = reader->memory.source;
	/* The frames follow the fields. The lowest bit of an instance's size is a flag. */
	uint64_t start = chunk + (vm_read(vm, java_class_of(vm, chunk), VM_KLASS_LAYOUT) & ~1U);
	uint64_t first = read_size(reader, chunk, CHUNK_SP) - 2 * (uint64_t)WORD;
	uint64_t size = read_bottom(reader, chunk) - first;

	if (size > MAX_COPY_SIZE || copy->size > MAX_COPY_SIZE)
		return false;

	uint8_t *room = buffer_room(copy, sizeof(size) + size);

	memcpy(room, &size, sizeof(size));
	if (!source->read(source, &(struct iovec){ room + sizeof(size), size },
			  &(struct iovec){ (void *)(uintptr_t)(start + first), size }, 1))
		return false;
	copy->size += sizeof(size) + size;
	return true;
}

/* The JVM's own threads never do, and to look for them among the Java threads would take long. */
static bool runs_generated_code(const struct jvm *jvm, const struct runtime_thread *thread)
{
	struct cursor words = cursor_over(thread->stack->bytes, thread->stack->size);
	uint64_t word = registers_pc(thread->registers);

	while (!words.failed &&
	       !address_range_holds(jvm->code_cache.bounds, word & jvm->arch->code_address_mask))
		word = cursor_u64(&words);
	return !words.failed;
}

void chunk_reader_copy(struct chunk_reader *reader, struct memory_source *source,
		       const struct runtime_thread *thread, struct buffer *copy)
{
	enum { FIRST_VERSION = 21 };
	struct jvm *jvm = &reader->jvm;
	const struct vm_structs *vm = &jvm->vm;

	reader->memory.source = source;
	if (!vm->version)
		target_memory_forget(&reader->memory);
	if (!jvm_is_ready(jvm, &reader->memory, &reader->refusal) || vm->version < FIRST_VERSION ||
	    vm->lacks_optional || !runs_generated_code(jvm, thread))
		return;
	target_memory_refresh(&reader->memory);

	uint64_t carrier = jvm_thread_of_stack(jvm, thread->tid, registers_sp(thread->registers));
	uint64_t object =
		carrier ? java_handle_object(vm, carrier + vm_value(vm, VM_THREAD_OBJECT)) : 0;
	uint64_t chunk =
		follow(reader, follow(reader, object, THREAD_CONTINUATION), CONTINUATION_TAIL);

	for (size_t i = 0; chunk && i < MAX_CHUNKS && copy_chunk(reader, chunk, copy); i++)
		chunk = follow(reader, chunk, CHUNK_PARENT);
}
