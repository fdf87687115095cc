#include "runtimes/hotspot/stubs.h"

#include "runtimes/hotspot/live_code.h"
#include "unwind/trace.h"

/* A stub may be called from any code, even a JNI library, and not only where a Java method could
 * be. */
static bool set_stub_caller(struct hotspot_frame *frame, struct code *code, uint64_t pc,
			    uint64_t sp, uint64_t fp)
{
	if (frame_set_caller(frame, pc, sp, fp))
		return true;
	pc &= frame->jvm->arch->code_address_mask;
	*frame->caller = registers_from_sp_and_pc(sp, pc);
	registers_set(frame->caller, REGISTER_FP, fp);
	return instruction_follows_call(code, pc);
}

/* For a frame that ends at `end` with a saved fp and a return address. */
static bool pop_stub(struct hotspot_frame *frame, struct code *code, uint64_t end)
{
	return set_stub_caller(frame, code, frame_word(frame, end - 8), end,
			       frame_word(frame, end - 16));
}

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
 * Sets where a routine's frame pointer is. That of SHA-512 needs the register for thousands of
 * instructions, and meanwhile keeps its value on the stack.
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

static bool step_routine(struct hotspot_frame *frame, struct code *code)
{
	struct term term;
	uint64_t fp;

	if (!find_frame_pointer(frame->jvm, code, frame->pc, &term) ||
	    !frame_evaluate(frame, term, &fp))
		return false;
	if (term.kind == RECIPE_SAVED || term.base != REGISTER_SP)
		return pop_stub(frame, code, fp + 16);
	/* In the prologue the register is still the caller's, and may not have been pushed. */
	return frame->jvm->arch->call_push_size &&
	       set_stub_caller(frame, code, frame_word(frame, fp + 8), fp + 16,
			       registers_fp(frame->position->registers));
}

static bool step_by_trace(struct hotspot_frame *frame, struct code *code)
{
	const struct runtime_position *position = frame->position;
	struct unwind_rule rule;
	struct registers caller;

	return trace_rule(code, frame->pc, position->in_call, &rule) &&
	       rule_apply(frame->jvm->arch, &rule, position->registers, position->stack, &caller) &&
	       set_stub_caller(frame, code, registers_pc(&caller), registers_sp(&caller),
			       registers_fp(&caller));
}

/* The stubs by which native code calls Java keep a frame pointer. */
static bool step_to_native(struct hotspot_frame *frame)
{
	uint64_t end = registers_fp(frame->position->registers) + 16;

	*frame->caller = registers_from_sp_and_pc(end, frame_word(frame, end - 8) &
							       frame->jvm->arch->code_address_mask);
	registers_set(frame->caller, REGISTER_FP, frame_word(frame, end - 16));
	return true;
}

bool step_stub(struct hotspot_frame *frame)
{
	const struct code_blob *blob = &frame->blob;
	bool in_call = frame->position->in_call;
	SCOPED(live_code) live = live_code_of(frame->jvm);

	if (in_call && (blob->kind == BLOB_UPCALL ||
			frame->pc == vm_read(&frame->jvm->vm, 0, VM_CALL_STUB_RETURN)))
		return step_to_native(frame);
	if (in_call && blob->frame_size &&
	    pop_stub(frame, &live.code, frame->sp + blob->frame_size))
		return true;
	if (blob->kind == BLOB_DISPATCH && frame_pass_through(frame))
		return true;
	if (blob->kind == BLOB_ROUTINES && step_routine(frame, &live.code))
		return true;
	/* A subroutine of a routine may call another, though it has no frame. */
	return step_by_trace(frame, &live.code) ||
	       (blob->kind == BLOB_ROUTINES && in_call && frame->jvm->arch->call_push_size &&
		set_stub_caller(frame, &live.code, frame_word(frame, frame->sp), frame->sp + 8,
				registers_fp(frame->position->registers)));
}
