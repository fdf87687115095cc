/* Steps over the template interpreter's frames, and over calls into and out of it. */
#include "arch/aarch64/registers.h"
#include "arch/x86_64/registers.h"
#include "runtimes/hotspot/frame.h"
#include "runtimes/hotspot/method.h"

/* Offsets from an interpreted frame's frame pointer, the same on both processors. */
enum { FRAME_END = 16, SLOT_SENDER_SP = -8, SLOT_LAST_SP = -16, SLOT_METHOD = -24 };

enum {
	MAX_THREADS = 1 << 16,
	MIN_FRAME_SIZE = 80,
	MAX_LOCALS_SIZE = 8 << 16, /* a method has up to 65,535 */
};

/* How the interpreter uses a processor. Its tables do not say. */
struct interpreter_convention {
	int slot_bcp;	    /* where a frame saves the address of its current bytecode */
	uint8_t bcp;	    /* and the register that holds it meanwhile */
	uint8_t senders[2]; /* registers that may hold the caller's sp while there is no frame, */
	uint8_t returns[2]; /* and the return address, if that is not on top of the stack */
};

static struct interpreter_convention find_convention(const struct hotspot *hotspot)
{
	uint8_t sender = hotspot->vm.version >= 21 ? AARCH64_X(19) : AARCH64_X(13);

	if (hotspot->runtime.machine == EM_X86_64)
		return (struct interpreter_convention){
			-64, X86_R13, { X86_R13, X86_RBX }, { X86_RAX, X86_R13 }
		};
	return (struct interpreter_convention){
		-72, AARCH64_X(22), { sender, REGISTER_NONE }, { REGISTER_LINK, REGISTER_NONE }
	};
}

static uint64_t leaf_register(const struct hotspot_frame *frame, unsigned number)
{
	const struct registers *registers = frame->position->registers;

	return !frame->position->in_call && registers_have(registers, number) ?
		       registers->values[number] :
		       0;
}

static bool thread_holds(const struct vm_structs *vm, uint64_t thread, uint64_t sp)
{
	uint64_t base = vm_read(vm, thread, VM_THREAD_STACK_BASE);

	return sp < base && base - sp <= vm_read(vm, thread, VM_THREAD_STACK_SIZE);
}

/* The JavaThread on whose stack the frame lies, or 0. */
static uint64_t find_thread(const struct hotspot_frame *frame)
{
	const struct vm_structs *vm = &frame->hotspot->vm;
	struct table *threads = &frame->hotspot->threads;
	uint64_t tid = (uint64_t)frame->position->thread->tid;
	uint64_t thread = table_get_number(threads, tid);

	if (thread && thread_holds(vm, thread, frame->sp))
		return thread;
	if (threads->count > MAX_THREADS)
		table_deinit(threads);
	uint64_t list = vm_read(vm, 0, VM_THREAD_LIST);
	uint64_t count = vm_read(vm, list, VM_THREADS_LENGTH);
	uint64_t array = vm_read(vm, list, VM_THREADS_DATA);

	for (size_t i = 0; i < count && i < MAX_THREADS; i++) {
		thread = target_u64(vm->memory, array + i * sizeof(thread));
		if (thread && thread_holds(vm, thread, frame->sp)) {
			table_put_number(threads, tid, thread);
			return thread;
		}
	}
	return 0;
}

/*
 * The kernel does not show a blocked thread's frame pointer, but HotSpot saves it in the thread's
 * anchor when it leaves Java code. The thread may have run on since, so the anchor must be too near
 * to be another frame's.
 */
static uint64_t frame_pointer_from_anchor(const struct hotspot_frame *frame)
{
	const struct vm_structs *vm = &frame->hotspot->vm;
	uint64_t anchor = find_thread(frame) + vm_value(vm, VM_THREAD_ANCHOR);

	if (vm_read(vm, anchor, VM_ANCHOR_SP) - frame->sp >= MIN_FRAME_SIZE)
		return 0;
	return vm_read(vm, anchor, VM_ANCHOR_FP);
}

static uint64_t sender_sp_in_register(const struct hotspot_frame *frame)
{
	struct interpreter_convention convention = find_convention(frame->hotspot);

	for (size_t i = 0; i < COUNT_OF(convention.senders); i++) {
		uint64_t sp = leaf_register(frame, convention.senders[i]);

		if (sp - frame->sp < MAX_LOCALS_SIZE)
			return sp;
	}
	return 0;
}

/* For a method that has no frame yet, or none any more. The sample is its caller's. */
static bool step_without_frame(struct hotspot_frame *frame, uint64_t sender_sp)
{
	struct interpreter_convention convention = find_convention(frame->hotspot);
	uint64_t fp = leaf_register(frame, REGISTER_FP);

	if (!sender_sp)
		return false;
	if (frame->hotspot->runtime.machine == EM_X86_64 &&
	    frame_set_caller(frame, frame_word(frame, frame->sp), sender_sp, fp))
		return true;
	for (size_t i = 0; i < COUNT_OF(convention.returns); i++)
		if (frame_set_caller(frame, leaf_register(frame, convention.returns[i]), sender_sp,
				     fp))
			return true;
	return false;
}

static bool add_method(struct hotspot_frame *frame, uint64_t fp)
{
	struct hotspot *hotspot = frame->hotspot;
	struct interpreter_convention convention = find_convention(hotspot);
	uint64_t method = frame_word(frame, fp + (uint64_t)SLOT_METHOD);
	struct address_range bytecodes = method_bytecodes(&hotspot->vm, method);
	uint64_t bcp = leaf_register(frame, convention.bcp);
	int64_t bci = BCI_UNKNOWN;
	struct runtime_frame java_frame;

	if (!address_range_holds(bytecodes, bcp))
		bcp = frame_word(frame, fp + (uint64_t)convention.slot_bcp);
	if (address_range_holds(bytecodes, bcp))
		bci = (int64_t)(bcp - bytecodes.start);
	else if (bytecodes.start != bytecodes.end)
		return false;
	if (!method_describe(&hotspot->vm, &hotspot->frame_cache, method, bci, &java_frame))
		return false;
	java_frame.stack_address = frame->sp;
	return runtime_stack_add(frame->java_frames, &java_frame);
}

/*
 * Whether the frame at `fp` is the running one. While a method is entered or left, fp is whatever
 * the caller had, and a compiled caller may have left an older frame's there. But any such frame is
 * in a call, for the length of which it keeps its last sp in a slot that is otherwise zero.
 */
static bool is_running_frame(const struct hotspot_frame *frame, uint64_t fp)
{
	uint64_t last_sp;

	if (fp <= frame->sp || !stack_read(frame->position->stack, fp + (uint64_t)SLOT_LAST_SP,
					   sizeof(last_sp), &last_sp))
		return false;
	return !last_sp || code_cache_is_return_entry(&frame->hotspot->code_cache, frame->pc);
}

bool step_interpreter(struct hotspot_frame *frame)
{
	const struct registers *registers = frame->position->registers;
	uint64_t fp = registers_have(registers, REGISTER_FP) ? registers_fp(registers) :
							       frame_pointer_from_anchor(frame);
	uint64_t height = fp - frame->sp;

	if (frame->position->in_call && fp <= frame->sp)
		return false;
	if (height < (uint64_t)-find_convention(frame->hotspot).slot_bcp) {
		/* The frame is being built, and the sender's sp is saved first. */
		return frame_pop(frame, fp + FRAME_END,
				 height ? frame_word(frame, fp + (uint64_t)SLOT_SENDER_SP) :
					  sender_sp_in_register(frame));
	}
	if (!frame->position->in_call && !is_running_frame(frame, fp))
		return step_without_frame(frame, sender_sp_in_register(frame));
	return add_method(frame, fp) &&
	       frame_pop(frame, fp + FRAME_END, frame_word(frame, fp + (uint64_t)SLOT_SENDER_SP));
}

/*
 * An adapter moves the stack pointer, so only a caller that is found by its frame pointer can be
 * trusted. A compiled one cannot.
 */
bool step_adapter(struct hotspot_frame *frame)
{
	struct code_blob caller;

	return step_without_frame(frame, frame->sp + sizeof(uint64_t)) &&
	       code_cache_find(&frame->hotspot->code_cache, registers_pc(frame->caller), &caller) &&
	       !blob_is_nmethod(&caller);
}
