/*
 * Steps over the frames of compiled methods. They keep no frame pointer, but have a fixed size.
 * That size is wrong in prologues, in epilogues and round pushes, so anywhere but at a described
 * call the instructions themselves are followed.
 */
#include "runtimes/hotspot/frame.h"
#include "runtimes/hotspot/nmethod.h"
#include "unwind/trace.h"

/* In instructions. */
enum { LOOKAHEAD = 24, MAX_LOOKAHEAD = 256 };

static bool step_by_size(struct hotspot_frame *frame, uint64_t sp)
{
	uint64_t end = sp + frame->blob.frame_size;

	return frame->blob.frame_size && frame_pop(frame, end, end);
}

/* The inline cache check before the verified entry has no frame, as the entry itself has none. */
static bool step_from_prologue(struct hotspot_frame *frame)
{
	uint64_t entry = vm_read_address(frame->jvm, frame->blob.extent.start,
					 VM_NMETHOD_VERIFIED_ENTRY, frame->blob.code);
	struct path path = path_begin(frame->jvm->runtime.arch, entry);
	struct unwind_rule rule;

	for (size_t i = 0; path.address < frame->pc; i++) {
		struct instruction instruction = instruction_decode(&frame->code, path.address);

		if (i == MAX_LOOKAHEAD)
			return false;
		path_execute(&path, &instruction);
	}
	return path_rule_from_entry(&path, &rule) && frame_apply_rule(frame, &rule);
}

/* What the next instructions do to the stack, if no branch is taken. */
struct lookahead {
	struct path path;
	bool leaves;	 /* they return or jump to other code, and `path` ends there */
	int32_t release; /* the most that they add to the stack pointer */
};

static bool leaves_blob(const struct code_blob *blob, const struct instruction *instruction)
{
	switch (instruction->operation) {
	case OPERATION_JUMP:
		return !address_range_holds(blob->extent, instruction_destination(instruction));
	case OPERATION_COMPUTED_JUMP:
		return !blob->frame_size; /* with a frame, it is a switch */
	default:
		return instruction->operation == OPERATION_RETURN;
	}
}

static struct lookahead look_ahead(struct hotspot_frame *frame)
{
	struct lookahead ahead = { .path = path_begin(frame->jvm->runtime.arch, frame->pc) };
	size_t limit = LOOKAHEAD;

	for (size_t i = 0; i < limit; i++) {
		struct instruction instruction =
			instruction_decode(&frame->code, ahead.path.address);

		ahead.leaves = leaves_blob(&frame->blob, &instruction);
		if (ahead.leaves || instruction.operation == OPERATION_COMPUTED_JUMP ||
		    instruction.operation == OPERATION_TRAP)
			break;
		path_execute(&ahead.path, &instruction);
		if (instruction.operation == OPERATION_JUMP)
			ahead.path.address = instruction_destination(&instruction);
		struct term sp = ahead.path.registers[REGISTER_SP];

		/* Once the stack is being released, see whether that is an epilogue. */
		if (sp.kind == RECIPE_VALUE && sp.base == REGISTER_SP &&
		    sp.offset > ahead.release) {
			ahead.release = sp.offset;
			limit = i + LOOKAHEAD < MAX_LOOKAHEAD ? i + LOOKAHEAD : MAX_LOOKAHEAD;
		}
	}
	return ahead;
}

/* At a call the frame has its fixed size, and so it has when the stack pointer is reloaded. */
static bool is_frame_plain(const struct path *path, const struct instruction *next,
			   void *context UNUSED)
{
	return next->operation == OPERATION_CALL ||
	       path->registers[REGISTER_SP].kind != RECIPE_VALUE;
}

/* An intrinsic, such as that of String.indexOf(), may keep words on the stack while it loops. */
static bool step_from_intrinsic(struct hotspot_frame *frame)
{
	struct path path;
	uint64_t sp;

	if (trace_until(&frame->code, frame->pc, is_frame_plain, NULL, &path) &&
	    frame_evaluate(frame, path.registers[REGISTER_SP], &sp) && step_by_size(frame, sp))
		return true;
	return frame_trace(frame);
}

static bool step_from_body(struct hotspot_frame *frame)
{
	struct lookahead ahead = look_ahead(frame);
	struct unwind_rule rule;

	if (ahead.leaves && path_rule_from_return(&ahead.path, &rule) &&
	    frame_apply_rule(frame, &rule))
		return true;
	/* A way out may have run on from a call that does not return. */
	return step_by_size(frame, frame->sp + (ahead.leaves ? 0 : (uint64_t)ahead.release)) ||
	       step_from_intrinsic(frame);
}

static bool add_frames(struct hotspot_frame *frame, const struct cached_frames *frames)
{
	return cached_frames_push(frames, frame->sp, frame->java_frames);
}

/* For a leaf, and for a call to a helper that needs no description since it cannot throw. */
static bool step_from_instruction(struct hotspot_frame *frame)
{
	struct jvm *jvm = frame->jvm;
	const struct code_blob *blob = &frame->blob;
	uint64_t start = blob->extent.start;
	int64_t complete = (int16_t)vm_read(jvm, start, VM_BLOB_FRAME_COMPLETE);

	if ((int64_t)(frame->pc - blob->code) < complete && blob->frame_size)
		return add_frames(frame, nmethod_own_frame(jvm, blob, BCI_ENTRY)) &&
		       step_from_prologue(frame);
	/* The stubs at the end of a method pass its calls on, so the method is their caller. */
	if (blob->kind == BLOB_COMPILED &&
	    frame->pc >= start + vm_read(jvm, start, VM_NMETHOD_STUBS))
		return frame_pass_through(frame);
	if (blob->kind == BLOB_COMPILED && !jvm->flags[FLAG_NON_SAFEPOINTS])
		frame->java_frames->shortfall =
			"is charged to compiled methods as a whole; for their lines and the methods "
			"inlined in them, start the JVM with -XX:+UnlockDiagnosticVMOptions "
			"-XX:+DebugNonSafepoints";
	/* A native method without a frame is a method handle intrinsic, which only jumps on. */
	if (blob->frame_size &&
	    !add_frames(frame, nmethod_frames_at(jvm, blob, frame->pc - frame->position->in_call)))
		return false;
	return step_from_body(frame);
}

bool step_nmethod(struct hotspot_frame *frame)
{
	struct jvm *jvm = frame->jvm;
	const struct code_blob *blob = &frame->blob;
	const struct cached_frames *frames;
	uint64_t pc = frame->pc;

	if (!frame->position->in_call)
		return step_from_instruction(frame);
	if (blob->kind == BLOB_NATIVE) {
		/* A wrapper keeps a frame pointer, and may have moved its stack pointer. */
		uint64_t end = registers_fp(frame->position->registers) + 16;

		frames = nmethod_own_frame(jvm, blob, BCI_UNKNOWN);
		return add_frames(frame, frames) &&
		       (end >= frame->sp + blob->frame_size ? frame_pop(frame, end, end) :
							      step_by_size(frame, frame->sp));
	}
	if (nmethod_is_deopt_handler(jvm, blob, pc))
		pc = frame_word(frame, frame->sp + vm_read(jvm, blob->extent.start,
							   VM_NMETHOD_ORIGINAL_PC));
	frames = nmethod_frames_at_call(jvm, blob, pc);
	if (!frames)
		return pc == frame->pc && step_from_instruction(frame);
	return add_frames(frame, frames) && step_by_size(frame, frame->sp);
}
