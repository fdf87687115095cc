/* Steps over the template interpreter's frames, and over calls into and out of it. */
#include "arch/aarch64/registers.h"
#include "arch/x86_64/registers.h"
#include "runtimes/hotspot/frame.h"
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/threads.h"

enum {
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

static struct interpreter_convention find_convention(const struct jvm *jvm)
{
	uint8_t sender = jvm->version >= 20 ? AARCH64_X(19) : AARCH64_X(13);
	bool has_mirror = jvm->version > 8; /* a slot for the method's class, and any padding */

	if (jvm->runtime.arch->machine == EM_X86_64)
		return (struct interpreter_convention){
			has_mirror ? -64 : -56, X86_R13, { X86_R13, X86_RBX }, { X86_RAX, X86_R13 }
		};
	return (struct interpreter_convention){ has_mirror ? -72 : -56,
						AARCH64_X(22),
						{ sender, REGISTER_NONE },
						{ REGISTER_LINK, REGISTER_NONE } };
}

static uint64_t leaf_register(const struct hotspot_frame *frame, unsigned number)
{
	return frame->position->in_call ? 0 : runtime_register(frame->position->registers, number);
}

/*
 * The kernel does not show a blocked thread's frame pointer, but HotSpot saves it in the thread's
 * anchor when it leaves Java code. The thread may have run on since, so the anchor must be too near
 * to be another frame's.
 */
static uint64_t frame_pointer_from_anchor(const struct hotspot_frame *frame)
{
	struct jvm *jvm = frame->jvm;
	uint64_t anchor = jvm_thread_of_stack(jvm, frame->position->thread->tid, frame->sp) +
			  vm_value(jvm, VM_THREAD_ANCHOR);

	if (vm_read(jvm, anchor, VM_ANCHOR_SP) - frame->sp >= MIN_FRAME_SIZE)
		return 0;
	return vm_read(jvm, anchor, VM_ANCHOR_FP);
}

static uint64_t sender_sp_in_register(const struct hotspot_frame *frame)
{
	struct interpreter_convention convention = find_convention(frame->jvm);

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
	struct interpreter_convention convention = find_convention(frame->jvm);
	uint64_t fp = leaf_register(frame, REGISTER_FP);

	if (!sender_sp)
		return false;
	if (frame->jvm->runtime.arch->machine == EM_X86_64 &&
	    frame_set_caller(frame, frame_word(frame, frame->sp), sender_sp, fp))
		return true;
	for (size_t i = 0; i < COUNT_OF(convention.returns); i++)
		if (frame_set_caller(frame, leaf_register(frame, convention.returns[i]), sender_sp,
				     fp))
			return true;
	return false;
}

int interpreter_bcp_slot(const struct jvm *jvm)
{
	return find_convention(jvm).slot_bcp;
}

bool interpreter_add_method(struct hotspot_frame *frame, uint64_t method, uint64_t bcp)
{
	struct jvm *jvm = frame->jvm;
	struct runtime_frame java_frame;
	struct address_range bytecodes = method_bytecodes(jvm, method);
	int64_t bci = BCI_UNKNOWN;

	if (address_range_holds(bytecodes, bcp))
		bci = (int64_t)(bcp - bytecodes.start);
	else if (jvm->version == 8 && bcp < bytecodes.end - bytecodes.start)
		bci = (int64_t)bcp; /* during a collection the slot holds the index */
	else if (bytecodes.start != bytecodes.end)
		return false;
	if (!method_describe(jvm, method, bci, &java_frame))
		return false;
	java_frame.stack_address = frame->sp;
	return runtime_stack_add(frame->java_frames, &java_frame);
}

static bool add_method(struct hotspot_frame *frame, uint64_t fp)
{
	struct interpreter_convention convention = find_convention(frame->jvm);
	uint64_t method = frame_word(frame, fp + (uint64_t)SLOT_METHOD);
	uint64_t bcp = leaf_register(frame, convention.bcp);

	if (!address_range_holds(method_bytecodes(frame->jvm, method), bcp))
		bcp = frame_word(frame, fp + (uint64_t)convention.slot_bcp);
	return interpreter_add_method(frame, method, bcp);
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
	return !last_sp || code_cache_is_return_entry(frame->jvm, frame->pc);
}

bool step_interpreter(struct hotspot_frame *frame)
{
	const struct registers *registers = frame->position->registers;
	uint64_t fp = registers_have(registers, REGISTER_FP) ? registers_fp(registers) :
							       frame_pointer_from_anchor(frame);
	uint64_t height = fp - frame->sp;

	if (frame->position->in_call && fp <= frame->sp)
		return false;
	if (height < (uint64_t)-find_convention(frame->jvm).slot_bcp) {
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
	       code_cache_find(frame->jvm, registers_pc(frame->caller), &caller) &&
	       !blob_is_nmethod(&caller);
}
