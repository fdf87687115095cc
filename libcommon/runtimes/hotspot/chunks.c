#include "runtimes/hotspot/chunks.h"

#include "runtimes/hotspot/objects.h"
#include "runtimes/hotspot/threads.h"

enum { WORD = 8, MAX_CHUNKS = 1024, MAX_COPY_SIZE = 1 << 20 };

#define CONTINUATION_CLASS "jdk/internal/vm/Continuation"
#define CHUNK_CLASS "jdk/internal/vm/StackChunk"

void chunk_reader_init(struct chunk_reader *reader, const struct jvm *jvm)
{
	reader->jvm = *jvm;
	reader->jvm.runtime.memory = &reader->memory;
	reader->memory.source = jvm->runtime.memory->source;
}

void chunk_reader_deinit(struct chunk_reader *reader)
{
	table_deinit(&reader->jvm.runtime.threads);
	error_destroy(reader->jvm.runtime.refusal);
	target_memory_deinit(&reader->memory);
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

	uint64_t address = java_find_field(&reader->jvm, object, names[field][0], names[field][1]);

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
	return java_reference_at(&reader->jvm, find_field(reader, object, field));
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
	const struct jvm *jvm = &reader->jvm;
	/* The frames follow the fields. The lowest bit of an instance's size is a flag. */
	uint64_t start = chunk + (vm_read(jvm, java_class_of(jvm, chunk), VM_KLASS_LAYOUT) & ~1U);
	uint64_t first = read_size(reader, chunk, CHUNK_SP) - 2 * (uint64_t)WORD;
	uint64_t size = read_bottom(reader, chunk) - first;

	if (size > MAX_COPY_SIZE || copy->size > MAX_COPY_SIZE)
		return false;

	uint8_t *room = buffer_room(copy, sizeof(size) + size);

	memcpy(room, &size, sizeof(size));
	if (!memory_source_copy(reader->memory.source, start + first, room + sizeof(size), size))
		return false;
	copy->size += sizeof(size) + size;
	return true;
}

/* The JVM's own threads run none, and it would be slow to look for them among the Java threads. */
static bool runs_generated_code(const struct jvm *jvm, const struct runtime_thread *thread)
{
	struct cursor words = cursor_over(thread->stack->bytes, thread->stack->size);
	uint64_t word = registers_pc(thread->registers);

	while (!words.failed &&
	       !address_range_holds(jvm->code_cache, word & jvm->runtime.arch->code_address_mask))
		word = cursor_u64(&words);
	return !words.failed;
}

void chunk_reader_copy(struct chunk_reader *reader, const struct runtime_thread *thread,
		       struct buffer *copy)
{
	enum { FIRST_VERSION = 21 };
	struct jvm *jvm = &reader->jvm;

	if (!jvm->version)
		target_memory_forget(&reader->memory);
	if (!jvm_is_ready(jvm) || jvm->version < FIRST_VERSION || jvm->lacks_optional ||
	    !runs_generated_code(jvm, thread))
		return;
	target_memory_refresh(&reader->memory);

	uint64_t carrier = jvm_thread_of_stack(jvm, thread->tid, registers_sp(thread->registers));
	uint64_t object =
		carrier ? java_handle_object(jvm, carrier + vm_value(jvm, VM_THREAD_OBJECT)) : 0;
	uint64_t chunk =
		follow(reader, follow(reader, object, THREAD_CONTINUATION), CONTINUATION_TAIL);

	for (size_t i = 0; chunk && i < MAX_CHUNKS && copy_chunk(reader, chunk, copy); i++)
		chunk = follow(reader, chunk, CHUNK_PARENT);
}
