/*
 * The HotSpot JVM, which is seldom preempted. Its frames are all on the machine stack, so the
 * sample's copy holds them; the code and the class metadata that they point to are read afterwards.
 */
#include "runtimes/hotspot/chunks.h"
#include "runtimes/hotspot/frame.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/own_work.h"

struct hotspot {
	struct jvm jvm;
	struct chunk_reader chunk_reader;
};

static struct hotspot *hotspot_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct hotspot, jvm.runtime);
}

static struct error *init(struct runtime *runtime, struct runtime_image *image)
{
	struct hotspot *hotspot = hotspot_of(runtime);

	TRY(jvm_init(&hotspot->jvm, image));
	chunk_reader_init(&hotspot->chunk_reader, &hotspot->jvm);
	return NULL;
}

static void deinit(struct runtime *runtime)
{
	struct hotspot *hotspot = hotspot_of(runtime);

	table_deinit(&hotspot->jvm.routine_frames);
	arena_deinit(&hotspot->jvm.arena);
	chunk_reader_deinit(&hotspot->chunk_reader);
}

static size_t read_code(struct code *code, uint64_t address, uint8_t *bytes, size_t size)
{
	struct target_memory *memory =
		CONTAINER_OF(code, struct hotspot_frame, code)->jvm->runtime.memory;

	if (target_read(memory, address, bytes, size))
		return size;
	/* What follows the last page of committed code cannot be read. */
	size -= CODE_LOOKAHEAD;
	return target_read(memory, address, bytes, size) ? size : 0;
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
	struct jvm *jvm = &hotspot_of(runtime)->jvm;
	struct hotspot_frame frame = {
		.jvm = jvm,
		.position = position,
		.code = { .arch = runtime->arch, .read = read_code },
		.pc = registers_pc(position->registers),
		.sp = registers_sp(position->registers),
		.java_frames = stack,
		.caller = caller,
	};

	if (address_range_holds(runtime->image, frame.pc) || !jvm_is_ready(jvm) ||
	    !address_range_holds(jvm->code_cache, frame.pc))
		return HOOK_DECLINED;
	if (!stack->count)
		frame_cache_trim(runtime);
	if (!code_cache_find(jvm, frame.pc, &frame.blob))
		return HOOK_FAILED;
	runtime->has_moved_callers |= frame.blob.kind == BLOB_THAW && stack->count;

	bool has_caller = step_blob(&frame);

	code_deinit(&frame.code);
	if (continuation_is_whole(stack))
		return HOOK_AT_ROOT;
	return has_caller ? HOOK_STEPPED : HOOK_FAILED;
}

static void copy_frozen(struct runtime *runtime, const struct runtime_thread *thread,
			struct buffer *copy)
{
	chunk_reader_copy(&hotspot_of(runtime)->chunk_reader, thread, copy);
}

static uint64_t find_anchor(struct runtime *runtime, int32_t tid, uint64_t sp,
			    struct registers *registers)
{
	struct chunk_reader *reader = &hotspot_of(runtime)->chunk_reader;

	target_memory_refresh(&reader->memory);
	return jvm_is_ready(&reader->jvm) ? jvm_find_anchor(&reader->jvm, tid, sp, registers) : 0;
}

static bool hotspot_owns(struct runtime *runtime, uint64_t pc)
{
	return address_range_holds(runtime->image, pc) ||
	       address_range_holds(hotspot_of(runtime)->jvm.code_cache, pc);
}

/* The functions of libjvm under which it collects, compiles and waits. They vary with versions. */
static const struct work_pattern own_work[] = {
	/* In a Java thread that finds no room, or asks for a collection. */
	{ &gc_marker, "*Heap::mem_allocate*" },
	{ &gc_marker, "*Heap::allocate_new_tlab*" },
	{ &gc_marker, "*Heap::attempt_allocation*" },
	{ &gc_marker, "*Heap::*collect*" },
	{ &gc_marker, "*::satisfy_failed_*allocation*" },
	{ &gc_marker, "JVM_GC" },
	{ &gc_marker, "*BarrierSetRuntime::*" },
	/* In the collector's own threads. Their outer loops are not here, since those also idle. */
	{ &gc_marker, "VM_*Collect*::doit*" },
	{ &gc_marker, "VM_*GC*::doit*" },
	{ &gc_marker, "VM_G1*::doit*" },
	{ &gc_marker, "VM_CMS*::doit*" },
	{ &gc_marker, "VM_Shenandoah*::doit*" },
	{ &gc_marker, "VM_[XZ]Operation::doit*" },
	{ &gc_marker, "*Task*::work(unsigned int)" },
	{ &gc_marker, "*Task::do_it(*" },
	{ &gc_marker, "[XZ]*::work()" },
	{ &gc_marker, "ParCompactionManager::*" },
	{ &gc_marker, "PSPromotionManager::*" },
	{ &gc_marker, "*DirtyCardQueueSet::*" },
	{ &gc_marker, "G1ConcurrentMark::*" },
	{ &gc_marker, "[XZ]Driver*::gc(*" },
	{ &gc_marker, "Shenandoah*GC::collect(*" },

	{ &compile_marker, "CompileBroker::compile_method*" },
	{ &compile_marker, "CompileBroker::invoke_compiler_on_method*" },

	{ &monitor_marker, "ObjectMonitor::*[Ee]nter*" },
	{ &monitor_marker, "ObjectMonitor::[Tt]ry*[Ss]pin*" },

	{ &safepoint_marker, "SafepointSynchronize::block*" },
	{ 0 },
};

const struct runtime_kind hotspot_kind = {
	.name = "java",
	.library = "libjvm",
	.symbol = "gHotSpotVMStructs",
	.work = own_work,
	.size = sizeof(struct hotspot),
	.init = init,
	.deinit = deinit,
	.capture_callers = copy_frozen,
	.find_anchor = find_anchor,
	.step = step_hotspot,
	.owns = hotspot_owns,
	.name_threads = jvm_name_threads,
	.find_lock = jvm_find_lock,
};
