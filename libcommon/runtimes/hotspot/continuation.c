#include "runtimes/hotspot/continuation.h"

#include "runtimes/hotspot/interpreter.h"
#include "runtimes/hotspot/nmethod.h"
#include "runtimes/hotspot/objects.h"

enum { WORD = 8, MAX_CHUNKS = 1024 };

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

/* A frozen frame. As on the machine stack, its pc and fp lie in the two words below `sp`. */
struct frozen_frame {
	uint64_t sp;
	uint64_t unextended_sp; /* from which its size counts, if it has called the interpreter */
	uint64_t end;		/* of all the chunk's frames */
};

/* An interpreted frame's pointers into the stack have been frozen as distances in words. */
static uint64_t read_relative(struct target_memory *memory, uint64_t base, int slot)
{
	return base + target_u64(memory, base + (uint64_t)slot) * WORD;
}

static bool pass_interpreted(struct jvm *jvm, struct frozen_frame *frozen,
			     struct runtime_stack *stack)
{
	struct target_memory *memory = jvm->vm.memory;
	uint64_t fp = read_relative(memory, frozen->sp - FRAME_END, 0);
	int bcp_slot = interpreter_bcp_slot(jvm);
	bool is_last = read_relative(memory, fp, bcp_slot + WORD) + WORD >= frozen->end;
	struct runtime_frame frame;

	frozen->sp = is_last ? frozen->end : fp + FRAME_END;
	frozen->unextended_sp = read_relative(memory, fp, SLOT_SENDER_SP);
	return interpreter_describe(jvm, target_u64(memory, fp + (uint64_t)SLOT_METHOD),
				    target_u64(memory, fp + (uint64_t)bcp_slot), &frame) &&
	       runtime_stack_add(stack, &frame);
}

/* A thread that was unmounted at a monitor or in Object.wait() has a stub or a wrapper on top. */
static bool pass_compiled(struct jvm *jvm, const struct code_blob *blob, uint64_t pc,
			  struct frozen_frame *frozen, struct runtime_stack *stack)
{
	const struct vm_structs *vm = &jvm->vm;
	uint64_t start = frozen->unextended_sp;
	uint64_t end = start + blob->frame_size;

	frozen->sp = frozen->unextended_sp = end + FRAME_END >= frozen->end ? frozen->end : end;
	if (!blob_is_nmethod(blob))
		return !stack->count && blob->frame_size;
	if (nmethod_is_deopt_handler(vm, blob, pc))
		pc = target_u64(vm->memory,
				start + vm_read(vm, blob->extent.start, VM_NMETHOD_ORIGINAL_PC));

	const struct cached_frames *frames =
		blob->kind == BLOB_NATIVE ?
			nmethod_own_frame(vm, &jvm->frame_cache, blob, BCI_UNKNOWN) :
			nmethod_frames_at_call(vm, &jvm->frame_cache, blob, pc);

	return frames && cached_frames_push(frames, 0, stack);
}

static bool add_chunk(struct chunk_reader *reader, uint64_t chunk, struct runtime_stack *stack)
{
	struct jvm *jvm = &reader->jvm;
	/* The frames follow the fields. The lowest bit of an instance's size is a flag. */
	uint64_t start =
		chunk + (vm_read(&jvm->vm, java_class_of(&jvm->vm, chunk), VM_KLASS_LAYOUT) & ~1U);
	uint64_t sp = start + read_size(reader, chunk, CHUNK_SP);
	bool has_bottom =
		!reader->offsets[CHUNK_ARGUMENTS] && find_field(reader, chunk, CHUNK_BOTTOM);
	uint64_t bottom = has_bottom ? read_size(reader, chunk, CHUNK_BOTTOM) :
				       read_size(reader, chunk, CHUNK_SIZE) -
					       read_size(reader, chunk, CHUNK_ARGUMENTS);

	for (struct frozen_frame frozen = { sp, sp, start + bottom }; sp < frozen.end;
	     sp = frozen.sp) {
		uint64_t pc = target_u64(&reader->memory, sp - WORD) & jvm->arch->code_address_mask;
		struct code_blob blob;

		if (!code_cache_find(&jvm->code_cache, pc, &blob) ||
		    !(blob.kind == BLOB_INTERPRETER ?
			      pass_interpreted(jvm, &frozen, stack) :
			      pass_compiled(jvm, &blob, pc, &frozen, stack)) ||
		    frozen.sp <= sp)
			return false;
	}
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

void chunk_reader_capture(struct chunk_reader *reader, struct memory_source *source,
			  const struct runtime_thread *thread, struct runtime_stack *stack)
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
	frame_cache_trim(&jvm->frame_cache);

	uint64_t carrier = jvm_thread_of_stack(jvm, thread->tid, registers_sp(thread->registers));
	uint64_t object =
		carrier ? java_handle_object(vm, carrier + vm_value(vm, VM_THREAD_OBJECT)) : 0;
	uint64_t chunk =
		follow(reader, follow(reader, object, THREAD_CONTINUATION), CONTINUATION_TAIL);

	for (size_t i = 0; chunk && i < MAX_CHUNKS && add_chunk(reader, chunk, stack); i++)
		chunk = follow(reader, chunk, CHUNK_PARENT);
	if (!stack->is_truncated && !continuation_is_whole(stack))
		stack->count = 0;
}

bool step_thaw(struct hotspot_frame *frame)
{
	const struct runtime_stack *frozen = frame->position->moved_callers;
	struct runtime_stack *stack = frame->java_frames;
	size_t first = 0;
	uint64_t end = registers_fp(frame->position->registers) + FRAME_END;

	/* While a thread is being mounted, the frame pointer is still that of enterSpecial. */
	if (!frozen->count)
		return !stack->count && frame_pop(frame, end, end);
	/* A thread that is yielding has frozen its thawed frames again, and is still on them. */
	for (size_t i = 0; i < stack->count && i < 2; i++)
		if (!strcmp(stack->items[i].function, "jdk.internal.vm.Continuation.yield0") &&
		    !strcmp(stack->items[i].function, frozen->items[0].function))
			first = stack->count - i;
	for (size_t i = first; i < frozen->count; i++) {
		struct runtime_frame caller = frozen->items[i];

		caller.stack_address = frame->sp;
		runtime_stack_add(stack, &caller);
	}
	return false;
}

bool continuation_is_whole(const struct runtime_stack *stack)
{
	return stack->count && !strcmp(stack->items[stack->count - 1].function,
				       "jdk.internal.vm.Continuation.enter");
}
