#include "runtimes/hotspot/hotspot.h"

#include <stdlib.h>

#include "runtimes/hotspot/chunks.h"
#include "runtimes/hotspot/compiled.h"
#include "runtimes/hotspot/continuation.h"
#include "runtimes/hotspot/interpreter.h"
#include "runtimes/hotspot/stubs.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/work.h"

struct hotspot {
	struct runtime runtime;
	struct jvm jvm;
	struct chunk_reader chunk_reader;
};

static struct hotspot *hotspot_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct hotspot, runtime);
}

static struct error *open_hotspot(struct runtime_image *image, struct runtime **result)
{
	AUTO_FREE struct hotspot *hotspot = memory_allocate(1, sizeof(*hotspot));

	TRY(jvm_init(&hotspot->jvm, image));
	hotspot->chunk_reader.jvm = hotspot->jvm;
	*result = &TAKE(hotspot)->runtime;
	return NULL;
}

static void destroy_hotspot(struct runtime *runtime)
{
	struct hotspot *hotspot = hotspot_of(runtime);

	jvm_deinit(&hotspot->jvm);
	chunk_reader_deinit(&hotspot->chunk_reader);
	free(hotspot);
}

/* NULL if the JVM has not started, or cannot be read. */
static struct jvm *ready_jvm(struct runtime *runtime)
{
	struct jvm *jvm = &hotspot_of(runtime)->jvm;

	return jvm_is_ready(jvm, runtime->memory, &runtime->refusal) ? jvm : NULL;
}

static bool step_blob(struct hotspot_frame *frame)
{
	switch (frame->blob.kind) {
	case BLOB_INTERPRETER:
		return step_interpreter(frame);
	case BLOB_COMPILED:
	case BLOB_NATIVE:
		return step_nmethod(frame);
	case BLOB_ADAPTER:
		return step_adapter(frame);
	case BLOB_THAW:
		return step_thaw(frame);
	default:
		return step_stub(frame);
	}
}

static enum hook_step step_hotspot(struct runtime *runtime, const struct runtime_position *position,
				   struct registers *caller, struct runtime_stack *stack)
{
	struct hotspot_frame frame = {
		.position = position,
		.pc = registers_pc(position->registers),
		.sp = registers_sp(position->registers),
		.java_frames = stack,
		.caller = caller,
	};

	frame.jvm = address_range_holds(runtime->image, frame.pc) ? NULL : ready_jvm(runtime);
	if (!frame.jvm || !address_range_holds(frame.jvm->code_cache.bounds, frame.pc))
		return HOOK_DECLINED;
	if (!stack->count)
		frame_cache_trim(&frame.jvm->frame_cache);
	if (!code_cache_find(&frame.jvm->code_cache, frame.pc, &frame.blob))
		return HOOK_FAILED;
	runtime->has_moved_callers |= frame.blob.kind == BLOB_THAW && stack->count;

	bool has_caller = step_blob(&frame);

	if (continuation_is_whole(stack))
		return HOOK_AT_ROOT;
	return has_caller ? HOOK_STEPPED : HOOK_FAILED;
}

static void copy_frozen(struct runtime *runtime, const struct runtime_thread *thread,
			struct buffer *copy)
{
	chunk_reader_copy(&hotspot_of(runtime)->chunk_reader, runtime->memory->source, thread,
			  copy);
}

static bool hotspot_owns(struct runtime *runtime, uint64_t pc)
{
	return address_range_holds(runtime->image, pc) ||
	       address_range_holds(hotspot_of(runtime)->jvm.code_cache.bounds, pc);
}

static void hotspot_name_threads(struct runtime *runtime, const struct table *names)
{
	const struct jvm *jvm = ready_jvm(runtime);

	if (jvm && !jvm->vm.lacks_optional)
		jvm_name_threads(jvm, names);
}

static bool hotspot_find_lock(struct runtime *runtime, int32_t tid, struct lock_wait *wait)
{
	struct jvm *jvm = ready_jvm(runtime);

	return jvm && !jvm->vm.lacks_optional && jvm_find_lock(jvm, tid, wait);
}

const struct runtime_kind hotspot_kind = {
	.name = "java",
	.library = "libjvm",
	.symbol = "gHotSpotVMStructs",
	.work = hotspot_work,
	.open = open_hotspot,
	.destroy = destroy_hotspot,
	.capture_callers = copy_frozen,
	.step = step_hotspot,
	.owns = hotspot_owns,
	.name_threads = hotspot_name_threads,
	.find_lock = hotspot_find_lock,
};
