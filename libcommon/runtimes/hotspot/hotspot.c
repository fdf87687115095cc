#include "runtimes/hotspot/hotspot.h"

#include <stdlib.h>

#include "runtimes/hotspot/frame.h"
#include "runtimes/hotspot/nmethod.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/work.h"

static struct hotspot *hotspot_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct hotspot, runtime);
}

static struct error *open_hotspot(struct runtime_image *image, struct runtime **result)
{
	struct vm_structs vm = { 0 };

	TRY(vm_structs_init(&vm, image));
	struct hotspot *hotspot = memory_allocate(1, sizeof(*hotspot));

	hotspot->arch = arch_by_machine(image->elf->machine);
	hotspot->vm = vm;
	*result = &hotspot->runtime;
	return NULL;
}

static void destroy_hotspot(struct runtime *runtime)
{
	struct hotspot *hotspot = hotspot_of(runtime);

	frame_cache_deinit(&hotspot->frame_cache);
	table_deinit(&hotspot->threads);
	free(hotspot);
}

bool hotspot_is_ready(struct hotspot *hotspot)
{
	struct runtime *runtime = &hotspot->runtime;

	if (!hotspot->vm.version && !runtime->refusal) {
		hotspot->vm.memory = runtime->memory;
		runtime->refusal = vm_structs_load(&hotspot->vm);
		if (hotspot->vm.version)
			code_cache_init(&hotspot->code_cache, &hotspot->vm);
	}
	return hotspot->vm.version;
}

static bool takes_java_returns(struct hotspot *hotspot, uint64_t pc)
{
	struct code_blob blob;

	if (!code_cache_find(&hotspot->code_cache, pc, &blob))
		return false;
	switch (blob.kind) {
	case BLOB_INTERPRETER:
		return code_cache_is_return_entry(&hotspot->code_cache, pc);
	case BLOB_COMPILED:
		return nmethod_frames_at_call(&hotspot->vm, &hotspot->frame_cache, &blob, pc) ||
		       nmethod_is_deopt_handler(&hotspot->vm, &blob, pc);
	case BLOB_NATIVE: /* Continuation.enterSpecial, beneath a virtual thread */
	case BLOB_UPCALL:
		return true;
	default:
		return pc == vm_read(&hotspot->vm, 0, VM_CALL_STUB_RETURN);
	}
}

bool frame_set_caller(struct hotspot_frame *frame, uint64_t pc, uint64_t sp, uint64_t fp)
{
	pc &= frame->hotspot->arch->code_address_mask;
	if (!takes_java_returns(frame->hotspot, pc))
		return false;
	*frame->caller = registers_from_sp_and_pc(sp, pc);
	registers_set(frame->caller, REGISTER_FP, fp);
	return true;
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
	default:
		return step_stub(frame);
	}
}

static enum hook_step step_hotspot(struct runtime *runtime, const struct runtime_position *position,
				   struct registers *caller, struct runtime_stack *stack)
{
	struct hotspot_frame frame = {
		.hotspot = hotspot_of(runtime),
		.position = position,
		.pc = registers_pc(position->registers),
		.sp = registers_sp(position->registers),
		.java_frames = stack,
		.caller = caller,
	};
	const struct code_cache *code_cache = &frame.hotspot->code_cache;

	if (address_range_holds(runtime->image, frame.pc) || !hotspot_is_ready(frame.hotspot) ||
	    !address_range_holds(code_cache->bounds, frame.pc))
		return HOOK_DECLINED;
	if (!stack->count)
		frame_cache_trim(&frame.hotspot->frame_cache);
	if (code_cache_find(code_cache, frame.pc, &frame.blob) && step_blob(&frame))
		return HOOK_STEPPED;
	return HOOK_FAILED;
}

static bool hotspot_owns(struct runtime *runtime, uint64_t pc)
{
	return address_range_holds(runtime->image, pc) ||
	       address_range_holds(hotspot_of(runtime)->code_cache.bounds, pc);
}

const struct runtime_kind hotspot_kind = {
	.name = "java",
	.library = "libjvm",
	.symbol = "gHotSpotVMStructs",
	.work = hotspot_work,
	.open = open_hotspot,
	.destroy = destroy_hotspot,
	.step = step_hotspot,
	.owns = hotspot_owns,
	.name_threads = hotspot_name_threads,
	.find_lock = hotspot_find_lock,
};
