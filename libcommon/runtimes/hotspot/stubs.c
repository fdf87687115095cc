/* Steps over HotSpot's hand-written code, which nothing describes. */
#include "runtimes/hotspot/frame.h"
#include "unwind/trace.h"

/* What has been found for an earlier sample holds too for a path that has not touched the stack. */
static const struct term *find_known(const struct jvm *jvm, const struct path *path)
{
	if (path->slot_count ||
	    !term_equal(path->registers[REGISTER_SP], term_value(REGISTER_SP, 0)) ||
	    !term_equal(path->registers[REGISTER_FP], term_value(REGISTER_FP, 0)))
		return NULL;
	return table_get(&jvm->routine_frames, path->address);
}

/* Code that leaves its frame, or aligns its stack, has the frame pointer in its register. */
static bool relies_on_frame_pointer(const struct path *path, enum operation next)
{
	return next == OPERATION_LEAVE || path->registers[REGISTER_SP].kind == RECIPE_UNKNOWN;
}

static bool shows_frame(const struct path *path, const struct instruction *next, void *jvm)
{
	return relies_on_frame_pointer(path, next->operation) ||
	       next->operation == OPERATION_RETURN || find_known(jvm, path);
}

/*
 * Finds a routine's frame pointer, which may be on the stack: SHA-512 has other uses for the
 * register over thousands of instructions.
 */
static bool find_frame_pointer(struct jvm *jvm, struct code *code, uint64_t pc, struct term *fp)
{
	enum { MAX_PLACES = 1 << 16 };
	struct path path;

	if (!trace_until(code, pc, shows_frame, jvm, &path))
		return false;

	const struct term *known = find_known(jvm, &path);

	if (!known &&
	    !relies_on_frame_pointer(&path, instruction_decode(code, path.address).operation))
		return false;
	*fp = known ? *known : path.registers[REGISTER_FP];
	if (jvm->routine_frames.count < MAX_PLACES && !table_get(&jvm->routine_frames, pc))
		table_put(&jvm->routine_frames, pc, arena_copy(&jvm->arena, fp, sizeof(*fp)));
	return true;
}

static bool step_routine(struct hotspot_frame *frame)
{
	struct term term;
	uint64_t fp;

	if (!find_frame_pointer(frame->jvm, &frame->code, frame->pc, &term) ||
	    !frame_evaluate(frame, term, &fp))
		return false;
	if (term.kind == RECIPE_SAVED || term.base != REGISTER_SP)
		return frame_pop(frame, fp + 16, fp + 16);
	/* In the prologue the register is still the caller's, and may not have been pushed. */
	return frame->jvm->runtime.arch->call_push_size &&
	       frame_set_caller(frame, frame_word(frame, fp + 8), fp + 16,
				registers_fp(frame->position->registers));
}

/* The stubs by which native code calls Java keep a frame pointer. */
static bool step_to_native(struct hotspot_frame *frame)
{
	uint64_t end = registers_fp(frame->position->registers) + 16;

	*frame->caller = registers_from_sp_and_pc(
		end, frame_word(frame, end - 8) & frame->jvm->runtime.arch->code_address_mask);
	registers_set(frame->caller, REGISTER_FP, frame_word(frame, end - 16));
	return true;
}

bool step_stub(struct hotspot_frame *frame)
{
	const struct code_blob *blob = &frame->blob;
	bool in_call = frame->position->in_call;
	uint64_t end = frame->sp + blob->frame_size;

	if (in_call &&
	    (blob->kind == BLOB_UPCALL || frame->pc == vm_read(frame->jvm, 0, VM_CALL_STUB_RETURN)))
		return step_to_native(frame);
	if (blob->kind == BLOB_DISPATCH && frame_pass_through(frame))
		return true;
	frame->has_any_caller = true;
	if (in_call && blob->frame_size && frame_pop(frame, end, end))
		return true;
	if (blob->kind == BLOB_ROUTINES && step_routine(frame))
		return true;
	/* A subroutine of a routine may call another, though it has no frame. */
	return frame_trace(frame) ||
	       (blob->kind == BLOB_ROUTINES && in_call &&
		frame->jvm->runtime.arch->call_push_size &&
		frame_set_caller(frame, frame_word(frame, frame->sp), frame->sp + 8,
				 registers_fp(frame->position->registers)));
}
