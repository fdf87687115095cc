/*
 * Follows the control frames of a thread's current fiber.
 *
 * Each call of vm_exec() runs a group of frames, whose outermost has the flag FINISH. It keeps a
 * tag on the machine stack, which tells where in the native stack the group belongs.
 */
#include "runtimes/ruby/ruby.h"

#include "runtimes/own_work.h"

enum { FRAME_FINISH = 0x20, FRAME_IS_C = 0x80, FRAME_MAGIC_SHIFT = 16 };
enum { FRAME_MAGIC_C_METHOD = 0x5555, FRAME_MAGIC_DUMMY = 0x7999 };

/* struct rb_vm_tag, whose jump buffer is the compiler's own of five words. */
enum { TAG_RETVAL = 8, TAG_PREVIOUS = 56 };
enum { TAG_FRAME_POINTER = 16, TAG_RESUMPTION = 24, TAG_STACK_POINTER = 32 };

enum { MAX_CONTROL_FRAMES = 4 * MAX_RUNTIME_DEPTH };

/*
 * Sets each frame's `stack_address` to the number of its group, and counts the `groups` that a
 * frame finishes. Returns false on failure.
 */
static bool add_frames(struct ruby *ruby, uint64_t context, struct runtime_stack *stack,
		       uint64_t *groups)
{
	const struct ruby_layout *layout = ruby->layout;
	uint64_t frame = ruby_word(ruby, context, layout->ec_cfp);
	uint64_t end = ruby_word(ruby, context, layout->ec_stack) +
		       ruby_word(ruby, context, layout->ec_stack_size) * RUBY_WORD;

	for (size_t i = 0; frame && frame < end; frame += layout->frame_size) {
		uint64_t flags = ruby_word(ruby, ruby_word(ruby, frame, layout->frame_ep), 0);
		uint16_t magic = (uint16_t)(flags >> FRAME_MAGIC_SHIFT);
		struct runtime_frame described;

		if (i++ == MAX_CONTROL_FRAMES || ruby->runtime.memory->failed)
			return false;
		if (magic == FRAME_MAGIC_C_METHOD) {
			if (!ruby_read_c_frame(ruby, frame, &described))
				return false;
		} else if ((flags & FRAME_IS_C) || magic == FRAME_MAGIC_DUMMY ||
			   !ruby_word(ruby, frame, layout->frame_iseq)) {
			continue;
		} else if (!ruby_read_frame(ruby, frame, &described)) {
			return false;
		}
		described.stack_address = *groups;
		*groups += (flags & FRAME_FINISH) != 0;
		if (!runtime_stack_add(stack, &described))
			return false;
	}
	return !ruby->runtime.memory->failed;
}

/*
 * Sets `tags` to those of vm_exec(), innermost first. They are known by a result of nil, which
 * another tag may have by chance. So if there are more than groups, only those are kept that resume
 * at vm_exec()'s own address, which is learnt from two tags that agree.
 */
static size_t find_tags(struct ruby *ruby, uint64_t tag, size_t groups, uint64_t *tags)
{
	size_t count = 0;
	size_t kept = 0;

	for (size_t i = 0; tag && i < MAX_CONTROL_FRAMES && count < MAX_RUNTIME_DEPTH; i++) {
		if (ruby_word(ruby, tag, TAG_RETVAL) == ruby->layout->nil)
			tags[count++] = tag;
		tag = ruby_word(ruby, tag, TAG_PREVIOUS);
	}
	if (count >= 2 &&
	    ruby_word(ruby, tags[0], TAG_RESUMPTION) == ruby_word(ruby, tags[1], TAG_RESUMPTION))
		ruby->exec_resumption = ruby_word(ruby, tags[0], TAG_RESUMPTION);
	if (count <= groups || !ruby->exec_resumption)
		return count;
	for (size_t i = 0; i < count; i++)
		if (ruby_word(ruby, tags[i], TAG_RESUMPTION) == ruby->exec_resumption)
			tags[kept++] = tags[i];
	return kept;
}

/* A group is pushed a moment before its tag and popped before it, so they pair from the root. */
static void place_groups(struct ruby *ruby, uint64_t context, uint64_t groups,
			 struct runtime_stack *stack)
{
	uint64_t tags[MAX_RUNTIME_DEPTH];
	uint64_t innermost = ruby_word(ruby, context, ruby->layout->ec_tag);
	size_t count = find_tags(ruby, innermost, groups, tags);

	for (struct runtime_frame *frame = stack->items; frame < stack->items + stack->count;
	     frame++) {
		/* A fiber may begin with methods in C, which no vm_exec() runs. */
		uint64_t group = groups && !stack->is_truncated ?
					 MIN(frame->stack_address, groups - 1) :
					 frame->stack_address;
		uint64_t outer = (stack->is_truncated ? count : groups) - 1 - group;

		frame->stack_address = outer < count ? tags[count - 1 - outer] : innermost;
	}
}

static void capture(struct runtime *runtime, const struct runtime_thread *thread,
		    struct runtime_stack *stack)
{
	struct ruby *ruby = ruby_of(runtime);
	uint64_t ruby_thread = ruby_find_thread(ruby, thread->tid);

	if (!ruby_thread)
		return;
	frame_cache_trim(runtime);

	uint64_t context = ruby_word(ruby, ruby_thread, ruby->layout->thread_ec);
	uint64_t groups = 0;

	stack->is_truncated = !add_frames(ruby, context, stack, &groups);
	if (stack->count)
		place_groups(ruby, context, groups, stack);
}

/*
 * On x86-64, YJIT's code has neither call frame information nor a frame pointer. It runs below
 * vm_exec(), whose tag has the registers of that call.
 */
static enum hook_step step(struct runtime *runtime, const struct runtime_position *position,
			   struct registers *caller, struct runtime_stack *stack)
{
	uint64_t own_sp = registers_sp(position->registers);
	uint64_t tag = 0, sp = 0, fp = 0, pc = 0;

	if (position->frame->place.owner || runtime->arch->machine != EM_X86_64)
		return HOOK_DECLINED;
	for (size_t i = 0; i < stack->count && tag < own_sp; i++)
		tag = stack->items[i].stack_address;
	if (tag - own_sp >= MAX_DISTANCE_TO_EVALUATOR)
		return HOOK_DECLINED;
	/* A build for shadow stacks keeps the pointer to that first. */
	for (size_t i = 0; i < 2 && (sp <= own_sp || sp > tag); i++)
		stack_read(position->stack, tag + TAG_STACK_POINTER + i * RUBY_WORD, RUBY_WORD,
			   &sp);
	if (!stack_read(position->stack, tag + TAG_FRAME_POINTER, RUBY_WORD, &fp) ||
	    !stack_read(position->stack, sp - RUBY_WORD, RUBY_WORD, &pc))
		return HOOK_FAILED;
	*caller = registers_from_sp_and_pc(sp, pc);
	registers_set(caller, REGISTER_FP, fp);
	return HOOK_STEPPED;
}

static struct error *init(struct runtime *runtime, struct runtime_image *image)
{
	struct ruby *ruby = ruby_of(runtime);
	const struct ruby_layout *layout = ruby_layouts;
	uint32_t version[2];

	if (!runtime_image_read(image, runtime_image_symbol(image, "ruby_api_version").start,
				version, sizeof(version)))
		return error_create("this version of Ruby is not supported");
	while (layout->version && layout->version != 10 * version[0] + version[1])
		layout++;
	if (!layout->version)
		return error_create("Ruby %u.%u is not supported", version[0], version[1]);
	ruby->layout = layout;
	ruby->string_class = runtime_image_symbol(image, "rb_cString").start;
	ruby->vm.address = runtime_image_symbol(image, "ruby_current_vm_ptr").start;
	ruby->vm.section = runtime_image_section(image, ".bss");
	ruby->id_chunks.section = runtime_image_section(image, ".data");
	return NULL;
}

static const struct work_pattern own_work[] = {
	{ &gc_marker, "gc_start" },
	{ &gc_marker, "gc_continue" },
	{ &gc_marker, "gc_rest" },
	{ &gc_marker, "gc_marks_continue" },
	{ &gc_marker, "gc_sweep_continue" },
	{ &gc_marker, "gc_sweep_step" },
	{ &compile_marker, "rb_[yz]jit_compile_iseq" },
	{ &compile_marker, "[yz]jit::*_stub_hit*" },
	{ &compile_marker, "pm_parse" },
	{ &compile_marker, "yycompile0" },
	{ &compile_marker, "??_iseq_new_with_opt" },
	{ 0 },
};

const struct runtime_kind ruby_kind = {
	.name = "ruby",
	.library = "libruby",
	.symbol = "ruby_run_node",
	.generates_code = true,
	.work = own_work,
	.size = sizeof(struct ruby),
	.init = init,
	.capture = capture,
	.step = step,
	.name_threads = ruby_name_threads,
};
