#include "runtimes/hotspot/compiled.h"

#include "runtimes/hotspot/nmethod.h"
#include "unwind/path.h"
#include "unwind/trace.h"

/* In instructions. */
enum { LOOKAHEAD = 24, MAX_LOOKAHEAD = 256 };

/* The code cache, as the unwinder's decoder reads it. */
struct live_code {
	struct code code;
	const struct jvm *jvm;
};

static size_t read_code(struct code *code, uint64_t address, uint8_t *bytes, size_t size)
{
	const struct jvm *jvm = CONTAINER_OF(code, struct live_code, code)->jvm;

	if (target_read(jvm->vm.memory, address, bytes, size))
		return size;
	/* What follows the last page of committed code cannot be read. */
	size -= CODE_LOOKAHEAD;
	return target_read(jvm->vm.memory, address, bytes, size) ? size : 0;
}

static void live_code_deinit(struct live_code *live)
{
	code_deinit(&live->code);
}

static struct live_code live_code_of(const struct jvm *jvm)
{
	return (struct live_code){ { .arch = jvm->arch, .read = read_code }, jvm };
}

static bool step_by_rule(struct hotspot_frame *frame, const struct unwind_rule *rule)
{
	struct registers caller;

	return rule_apply(frame->jvm->arch, rule, frame->position->registers,
			  frame->position->stack, &caller) &&
	       frame_set_caller(frame, registers_pc(&caller), registers_sp(&caller),
				registers_fp(&caller));
}

static bool step_by_size(struct hotspot_frame *frame, uint64_t sp)
{
	uint64_t end = sp + frame->blob.frame_size;

	return frame->blob.frame_size && frame_pop(frame, end, end);
}

/* The inline cache check before the verified entry has no frame, as the entry itself has none. */
static bool step_from_prologue(struct hotspot_frame *frame, struct code *code)
{
	uint64_t entry = vm_read_address(&frame->jvm->vm, frame->blob.extent.start,
					 VM_NMETHOD_VERIFIED_ENTRY, frame->blob.code);
	struct path path = path_begin(frame->jvm->arch, entry);
	struct unwind_rule rule;

	for (size_t i = 0; path.address < frame->pc; i++) {
		struct instruction instruction = instruction_decode(code, path.address);

		if (i == MAX_LOOKAHEAD)
			return false;
		path_execute(&path, &instruction);
	}
	return path_rule_from_entry(&path, &rule) && step_by_rule(frame, &rule);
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

static struct lookahead look_ahead(const struct hotspot_frame *frame, struct code *code)
{
	struct lookahead ahead = { .path = path_begin(frame->jvm->arch, frame->pc) };
	size_t limit = LOOKAHEAD;

	for (size_t i = 0; i < limit; i++) {
		struct instruction instruction = instruction_decode(code, ahead.path.address);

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

static bool step_from_body(struct hotspot_frame *frame, struct code *code)
{
	struct lookahead ahead = look_ahead(frame, code);
	struct unwind_rule rule;

	if (!ahead.leaves)
		return step_by_size(frame, frame->sp + (uint64_t)ahead.release);
	/* The way there may have run on from a call that does not return. */
	return (path_rule_from_return(&ahead.path, &rule) && step_by_rule(frame, &rule)) ||
	       step_by_size(frame, frame->sp);
}

static bool add_frames(struct hotspot_frame *frame, const struct cached_frames *frames)
{
	return frames && cached_frames_push(frames, frame->sp, frame->java_frames);
}

/* For a leaf, and for a call to a helper that needs no description since it cannot throw. */
static bool step_from_instruction(struct hotspot_frame *frame)
{
	const struct vm_structs *vm = &frame->jvm->vm;
	struct frame_cache *cache = &frame->jvm->frame_cache;
	const struct code_blob *blob = &frame->blob;
	uint64_t start = blob->extent.start;
	int64_t complete = (int16_t)vm_read(vm, start, VM_BLOB_FRAME_COMPLETE);
	SCOPED(live_code) live = live_code_of(frame->jvm);

	if ((int64_t)(frame->pc - blob->code) < complete && blob->frame_size)
		return add_frames(frame, nmethod_own_frame(vm, cache, blob, BCI_ENTRY)) &&
		       step_from_prologue(frame, &live.code);
	/* The stubs at the end of a method pass its calls on, so the method is their caller. */
	if (blob->kind == BLOB_COMPILED &&
	    frame->pc >= start + vm_read(vm, start, VM_NMETHOD_STUBS)) {
		struct path path = path_begin(frame->jvm->arch, frame->pc);
		struct unwind_rule rule;

		return path_rule_from_entry(&path, &rule) && step_by_rule(frame, &rule);
	}
	if (blob->kind == BLOB_COMPILED && !vm->flags[FLAG_NON_SAFEPOINTS])
		frame->java_frames->shortfall =
			"is charged to compiled methods as a whole; for their lines and the methods "
			"inlined in them, start the JVM with -XX:+UnlockDiagnosticVMOptions "
			"-XX:+DebugNonSafepoints";
	/* A native method without a frame is a method handle intrinsic, which only jumps on. */
	if (blob->frame_size &&
	    !add_frames(frame,
			nmethod_frames_at(vm, cache, blob, frame->pc - frame->position->in_call)))
		return false;
	return step_from_body(frame, &live.code);
}

bool step_nmethod(struct hotspot_frame *frame)
{
	const struct vm_structs *vm = &frame->jvm->vm;
	const struct code_blob *blob = &frame->blob;
	const struct cached_frames *frames;
	uint64_t pc = frame->pc;

	if (!frame->position->in_call)
		return step_from_instruction(frame);
	if (blob->kind == BLOB_NATIVE) {
		/* A wrapper keeps a frame pointer, and may have moved its stack pointer. */
		uint64_t end = registers_fp(frame->position->registers) + 16;

		frames = nmethod_own_frame(vm, &frame->jvm->frame_cache, blob, BCI_UNKNOWN);
		return add_frames(frame, frames) &&
		       (end >= frame->sp + blob->frame_size ? frame_pop(frame, end, end) :
							      step_by_size(frame, frame->sp));
	}
	if (nmethod_is_deopt_handler(vm, blob, pc))
		pc = frame_word(
			frame, frame->sp + vm_read(vm, blob->extent.start, VM_NMETHOD_ORIGINAL_PC));
	frames = nmethod_frames_at_call(vm, &frame->jvm->frame_cache, blob, pc);
	if (!frames)
		return pc == frame->pc && step_from_instruction(frame);
	return add_frames(frame, frames) && step_by_size(frame, frame->sp);
}

/* A stub may be called from any code, and not only where a Java method could be. */
static bool set_stub_caller(struct hotspot_frame *frame, struct code *code, uint64_t pc,
			    uint64_t sp, uint64_t fp)
{
	if (frame_set_caller(frame, pc, sp, fp))
		return true;
	pc &= frame->jvm->arch->code_address_mask;
	*frame->caller = registers_from_sp_and_pc(sp, pc);
	registers_set(frame->caller, REGISTER_FP, fp);
	return jvm_owns(frame->jvm, pc) && instruction_follows_call(code, pc);
}

bool step_stub(struct hotspot_frame *frame)
{
	const struct runtime_position *position = frame->position;
	bool enters_java =
		position->in_call && frame->pc == vm_read(&frame->jvm->vm, 0, VM_CALL_STUB_RETURN);
	SCOPED(live_code) live = live_code_of(frame->jvm);
	struct unwind_rule rule;
	struct registers caller;

	if (enters_java || (position->in_call && frame->blob.kind == BLOB_UPCALL)) {
		uint64_t end = registers_fp(position->registers) + 16;

		*frame->caller = registers_from_sp_and_pc(
			end, frame_word(frame, end - 8) & frame->jvm->arch->code_address_mask);
		registers_set(frame->caller, REGISTER_FP, frame_word(frame, end - 16));
		return true;
	}
	if (position->in_call && frame->blob.frame_size) {
		uint64_t end = frame->sp + frame->blob.frame_size;

		if (set_stub_caller(frame, &live.code, frame_word(frame, end - 8), end,
				    frame_word(frame, end - 16)))
			return true;
	}
	return trace_rule(&live.code, frame->pc, position->in_call, &rule) &&
	       rule_apply(frame->jvm->arch, &rule, position->registers, position->stack, &caller) &&
	       set_stub_caller(frame, &live.code, registers_pc(&caller), registers_sp(&caller),
			       registers_fp(&caller));
}
