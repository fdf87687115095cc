#include "runtimes/hotspot/frame.h"

#include "runtimes/hotspot/nmethod.h"
#include "unwind/trace.h"

static bool takes_java_returns(struct jvm *jvm, uint64_t pc)
{
	struct code_blob blob;

	if (!code_cache_find(jvm, pc, &blob))
		return false;
	switch (blob.kind) {
	case BLOB_INTERPRETER:
		return code_cache_is_return_entry(jvm, pc);
	case BLOB_COMPILED:
		return nmethod_frames_at_call(jvm, &blob, pc) ||
		       nmethod_is_deopt_handler(jvm, &blob, pc);
	case BLOB_NATIVE: /* Continuation.enterSpecial, beneath a virtual thread */
	case BLOB_THAW:	  /* the return barrier, which stands for a caller in the heap */
	case BLOB_UPCALL:
		return true;
	default:
		return pc == vm_read(jvm, 0, VM_CALL_STUB_RETURN);
	}
}

bool frame_set_caller(struct hotspot_frame *frame, uint64_t pc, uint64_t sp, uint64_t fp)
{
	pc &= frame->jvm->runtime.arch->code_address_mask;
	if (!takes_java_returns(frame->jvm, pc) &&
	    !(frame->has_any_caller && instruction_follows_call(&frame->code, pc)))
		return false;
	*frame->caller = registers_from_sp_and_pc(sp, pc);
	registers_set(frame->caller, REGISTER_FP, fp);
	return true;
}

bool frame_apply_rule(struct hotspot_frame *frame, const struct unwind_rule *rule)
{
	struct registers caller;

	return rule_apply(frame->jvm->runtime.arch, rule, frame->position->registers,
			  frame->position->stack, &caller) &&
	       frame_set_caller(frame, registers_pc(&caller), registers_sp(&caller),
				registers_fp(&caller));
}

bool frame_trace(struct hotspot_frame *frame)
{
	struct unwind_rule rule;

	return trace_rule(&frame->code, frame->pc, frame->position->in_call, &rule) &&
	       frame_apply_rule(frame, &rule);
}

bool frame_pass_through(struct hotspot_frame *frame)
{
	struct path path = path_begin(frame->jvm->runtime.arch, frame->pc);
	struct unwind_rule rule;

	return path_rule_from_entry(&path, &rule) && frame_apply_rule(frame, &rule);
}

bool frame_evaluate(const struct hotspot_frame *frame, struct term term, uint64_t *value)
{
	const struct registers *registers = frame->position->registers;

	if (term.kind == RECIPE_UNKNOWN || term.addend || !registers_have(registers, term.base))
		return false;
	*value = registers->values[term.base] + (uint64_t)term.offset;
	return term.kind == RECIPE_VALUE ||
	       stack_read(frame->position->stack, *value, sizeof(*value), value);
}
