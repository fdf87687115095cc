#include "process/resolver.h"

enum { MAX_USER_DEPTH = 16000, MAX_KERNEL_DEPTH = MAX_STACK_DEPTH - MAX_USER_DEPTH - 2 };

/* A process's code, as the walk sees it. The owner of a place is its binary, or NULL. */
struct task_code {
	struct code_map map;
	const struct task *task;
	const struct region *recent; /* the next frame is often in the same */
};

void stack_resolver_init(struct stack_resolver *resolver,
			 const struct process_model_options *options, struct catalog *catalog)
{
	*resolver = (struct stack_resolver){
		.options = options,
		.catalog = catalog,
		.join.name_function = binary_function_name,
		.kernel.host = options->host,
		.walk = { .arch = options->host->arch,
			  .method = options->method,
			  .frames = memory_allocate(MAX_USER_DEPTH, sizeof(struct walked_frame)),
			  .capacity = MAX_USER_DEPTH },
	};
}

void stack_resolver_deinit(struct stack_resolver *resolver)
{
	free(resolver->walk.frames);
	runtime_join_deinit(&resolver->join);
	kernel_symbols_deinit(&resolver->kernel);
	stack_problems_deinit(&resolver->problems);
}

static bool locate(struct code_map *map, uint64_t pc, struct code_place *place)
{
	struct task_code *code = CONTAINER_OF(map, struct task_code, map);
	const struct region *region = code->recent;

	if (!region || pc < region->start || pc >= region->end)
		region = code->recent = address_space_find(&code->task->process->space, pc);
	if (!region)
		return false;
	*place = (struct code_place){ .owner = region->binary };
	if (region->binary) {
		binary_open(region->binary, code->task->tid);
		binary_locate(region->binary, pc - region->file_origin, place);
	}
	return true;
}

static void add_frame(struct stack_resolver *resolver, const struct frame *frame)
{
	*PUSH(&resolver->stack->frames) = frame;
}

static void add_marker(struct stack_resolver *resolver, const char *name)
{
	add_frame(resolver, catalog_named_frame(resolver->catalog, FRAME_MARKER, name));
}

static void mark_truncated(struct stack_resolver *resolver)
{
	add_marker(resolver, MARKER_TRUNCATED);
	resolver->stack->flags |= SAMPLE_TRUNCATED;
}

static void mark_script(struct stack_resolver *resolver, const char *marker, enum late_cause cause)
{
	add_marker(resolver, marker);
	resolver->stack->flaws.script = stack_problems_script(&resolver->problems, marker, cause);
}

static void add_script_frame(struct stack_resolver *resolver, const struct runtime_frame *script)
{
	struct symbol symbol = { script->function, NULL, script->file, script->line,
				 script->start_line };
	struct frame frame = { .kind = script->is_marker ? FRAME_MARKER : FRAME_SCRIPT,
			       .symbols = &symbol,
			       .symbol_count = 1 };

	add_frame(resolver, catalog_frame(resolver->catalog, &frame));
}

static void add_script_frames(struct stack_resolver *resolver, const struct observed_sample *seen)
{
	size_t depth = MIN(seen->script_depth, MAX_USER_DEPTH);

	if (depth < seen->script_depth || (seen->flags & OBSERVED_SCRIPT_CUT)) {
		mark_truncated(resolver);
		resolver->stack->flaws.cut = stack_problems_cut(&resolver->problems, cut_in_script);
	}
	if (seen->late == LATE_TASK_RAN)
		mark_script(resolver, MARKER_APPROXIMATE, seen->late);
	while (depth--)
		add_script_frame(resolver, &seen->script_frames[depth]);
}

static const struct frame *kernel_frame_at(struct stack_resolver *resolver,
					   const struct observed_sample *seen, size_t index)
{
	return kernel_frame(&resolver->kernel, seen->chain[index] - (index > 0), resolver->catalog);
}

/* How many of the innermost kernel frames are those that every switch or waking has. */
static size_t count_scheduler_frames(struct stack_resolver *resolver,
				     const struct observed_sample *seen)
{
	size_t count = 0;

	while (count + 1 < seen->kernel_depth &&
	       (kernel_frame_is_scheduler(kernel_frame_at(resolver, seen, count)) ||
		kernel_is_sched_text(&resolver->kernel, seen->chain[count])))
		count++;
	return count;
}

static void add_kernel_frames(struct stack_resolver *resolver, const struct observed_sample *seen)
{
	size_t depth = MIN(seen->kernel_depth, MAX_KERNEL_DEPTH);
	const struct frame *previous = NULL;
	bool is_switch = seen->cause == CAUSE_SWITCH;

	for (size_t leaf = is_switch ? count_scheduler_frames(resolver, seen) : 0;
	     depth-- > leaf;) {
		const struct frame *frame = kernel_frame_at(resolver, seen, depth);

		if (is_switch && !resolver->stack->syscall)
			resolver->stack->syscall = kernel_frame_syscall(frame, resolver->walk.arch);

		if (frame->symbol_count || frame != previous)
			add_frame(resolver, frame);
		previous = frame;
	}
}

/* A line of /proc/PID/stack is "[<0>] NAME+0x2c/0x90", and the leaf comes first. */
static void add_named_kernel_frames(struct stack_resolver *resolver, const char *lines)
{
	struct frame_list *frames = &resolver->stack->frames;
	size_t first = frames->count;

	for (const char *mark = strrchr(lines, '>'); mark;
	     mark = memrchr(lines, '>', (size_t)(mark - lines))) {
		const char *name = mark + strspn(mark, ">] ");

		add_frame(resolver,
			  kernel_frame_named(name, strcspn(name, "+\n"), resolver->catalog));
	}
	while (frames->count > first && kernel_frame_is_scheduler(frames->items[frames->count - 1]))
		frames->count--;
}

static bool has_discarded_user_stack(struct stack_resolver *resolver,
				     const struct observed_sample *seen)
{
	for (size_t i = 0; i < seen->kernel_depth; i++)
		if (kernel_frame_discards_stack(kernel_frame_at(resolver, seen, i)))
			return true;
	return false;
}

static bool is_kernel_thread(const struct task *task, const struct observed_sample *seen)
{
	return seen->kernel_depth && !seen->user_depth &&
	       (seen->registers ? !seen->registers->known : !task->process->space.count);
}

/* C libraries are built without frame pointers, so a whole chain ends at the caller of main(). */
static bool ends_above_main(const struct walk *walk)
{
	AUTO_FREE char *name =
		walk->depth < 2 ? NULL : binary_function_name(&walk->frames[walk->depth - 2]);

	return name && strcmp(name, "main") == 0;
}

/* Returns false if the stack that was read later is not the one that the kernel had copied. */
static bool walk_task(struct walk *walk, struct task *task, const struct observed_sample *seen)
{
	struct task_code code = { .map.locate = locate, .task = task };
	struct stack_memory stack = { .first = seen->stack, .second = seen->continuation };

	if (!seen->registers) {
		walk_chain(walk, &code.map,
			   &(struct call_chain){ seen->chain + seen->kernel_depth, seen->user_depth,
						 seen->flags & OBSERVED_CALL_SITES,
						 seen->link_register });
		walk->end = ends_above_main(walk) ? WALK_AT_ROOT : walk->end;
		return true;
	}
	walk_stack(walk, &code.map, seen->registers, &stack);
	if (!stack.disagreements)
		return true;
	walk_stack(walk, &code.map, seen->registers,
		   &(struct stack_memory){ .first = seen->stack });
	return false;
}

static void add_native_frame(struct stack_resolver *resolver, const struct task *task,
			     const struct walked_frame *walked, int64_t time)
{
	struct catalog *catalog = resolver->catalog;
	uint64_t address = walked->pc - walked->in_call;

	if (walked->place.owner) {
		add_frame(resolver, binary_frame(walked, catalog));
		return;
	}

	struct jit_names *names = task_jit_names(task, time);
	const struct frame *frame = jit_names_frame(names, address, catalog);

	add_frame(resolver,
		  frame ?: jit_names_nameless_frame(names, task->process->pid, address, catalog));
	if (frame || resolver->stack->flaws.names)
		return;
	resolver->stack->flaws.names = stack_problems_nameless(&resolver->problems, task->process);
	if (jit_names_refusal(names))
		stack_problems_note(&resolver->problems, NOTE_REFUSED_MAP,
				    "generated code has no names: did not use %s",
				    jit_names_refusal(names)->message);
}

/* Adds the frames of `join`, or if that is NULL those of the walk. */
static void add_walked_frames(struct stack_resolver *resolver, const struct task *task,
			      const struct runtime_join *join, int64_t time)
{
	for (size_t i = join ? MIN(join->count, MAX_USER_DEPTH) : resolver->walk.depth; i--;) {
		const struct walked_frame *native =
			join ? join->items[i].native : &resolver->walk.frames[i];

		if (i == 0 && resolver->walk.skips_caller)
			mark_truncated(resolver);
		if (native)
			add_native_frame(resolver, task, native, time);
		else
			add_script_frame(resolver, join->items[i].script);
	}
}

static void note_unread_runtime(struct stack_problems *problems,
				const struct process_runtime *found)
{
	const struct error *refusal = found->runtime ? found->runtime->refusal : found->refusal;

	if (refusal && found->is_shown)
		stack_problems_note(problems, NOTE_UNREAD_RUNTIME, "%s, so its stacks are native",
				    refusal->message);
	else if (found->kind && !found->is_shown && !refusal)
		stack_problems_note(
			problems, NOTE_UNREAD_RUNTIME,
			"process %d runs %s; --lang auto shows the program's own functions",
			found->pid, found->kind->name);
	else if (found->runtime && found->runtime->notice)
		stack_problems_note(problems, NOTE_UNREAD_RUNTIME, "%s", found->runtime->notice);
}

/* Whether the script was read, and by the runtime that the process had at the sample. */
static bool was_captured(const struct task *task, const struct observed_sample *seen)
{
	return (seen->flags & OBSERVED_CAPTURED) &&
	       seen->program == task->process->program_serial &&
	       (seen->script_depth || !(seen->flags & OBSERVED_SCRIPT_CUT));
}

/* Whether the walk may be of a thread that runs a script, whose frames were not read. */
static bool has_missed_script(const struct walk *walk, const struct task *task,
			      const struct observed_sample *seen)
{
	const struct process_runtime *found = &task->process->runtime;

	if (!process_runtime_captures(found) || was_captured(task, seen))
		return false;
	for (size_t i = 0; i < walk->depth; i++)
		if (found->kind->may_run_at ?
			    found->kind->may_run_at(&walk->frames[i]) :
			    address_range_holds(found->runtime->image, walk->frames[i].pc))
			return true;
	return walk->end != WALK_AT_ROOT;
}

/* Samples come in batches, so a JVM's memory is read again only if it is older than the sample. */
static void prepare_live_memory(struct stack_resolver *resolver, struct process_runtime *found,
				const struct observation *observation)
{
	/* The JVM keeps the frame pointer of a blocked thread only until that runs again. */
	if (!found->refreshed_at || !registers_have(observation->sample.registers, REGISTER_FP))
		resolver->last_urgent_walk = observation->time;
	if (observation->time >= found->refreshed_at) {
		found->refreshed_at = host_now(found->host);
		target_memory_refresh(&found->memory);
	}
}

/* Returns NULL unless the sample is to be shown with the frames of a runtime. */
static struct runtime_join *begin_join(struct stack_resolver *resolver, const struct task *task,
				       const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;
	struct process_runtime *found = &task->process->runtime;
	const struct runtime_stack captured = { (struct runtime_frame *)seen->script_frames,
						seen->script_depth,
						.is_truncated = seen->flags & OBSERVED_SCRIPT_CUT };

	note_unread_runtime(&resolver->problems, found);
	resolver->go.has_lacked_context = false;
	if (found->go.memory)
		resolver->walk.hook = go_hook_begin(&resolver->go, seen->late ? NULL : &seen->go);
	if (!found->runtime || !seen->registers ||
	    (found->kind->capture && !(captured.count && was_captured(task, seen))))
		return NULL;

	struct runtime_thread thread = { .tid = task->tid,
					 .registers = seen->registers,
					 .stack = &seen->stack,
					 .is_main = task->tid == task->process->pid };

	/* Callers that were read late may be those of another virtual thread. */
	if (!seen->late)
		thread.moved_callers = seen->moved_callers;
	resolver->walk.hook =
		runtime_join_begin(&resolver->join, found->runtime, &thread, &captured);
	if (resolver->walk.hook && !found->kind->capture)
		prepare_live_memory(resolver, found, observation);
	return found->is_shown ? &resolver->join : NULL;
}

/* How many bytes of the copy the walk has used; one more than it has, if the walk has run out. */
static size_t measure_stack(const struct walk *walk, const struct stack_copy *copy)
{
	uint64_t used = walk->depth ? walk->frames[walk->depth - 1].sp - copy->address : 0;

	return walk->end == WALK_OUT_OF_STACK ? copy->size + 1 : MIN(used, copy->size);
}

/* Says why the stack of the last walk is cut. */
static struct flaw_cause *explain_cut(struct stack_resolver *resolver, const struct task *task,
				      const struct observed_sample *seen, bool is_late,
				      bool has_script)
{
	const char *where;

	if (resolver->walk.skips_caller)
		where = "above the running function, which had no frame that leads "
			"to its caller; perf record --call-graph dwarf finds that";
	else if (resolver->walk.end == WALK_AT_ROOT)
		where = cut_in_script;
	else if (!resolver->go.has_lacked_context)
		return stack_problems_of_walk(&resolver->problems, &resolver->walk, seen,
					      task->process, has_script);
	else if (is_late || resolver->options->language || (seen->flags & OBSERVED_WHOLE_STACK))
		where = cut_in_live_stack;
	else
		where = "on Go's system stack; prof-record --lang auto finds the goroutine";
	return stack_problems_cut(&resolver->problems, where);
}

static void add_user_frames(struct stack_resolver *resolver, struct task *task,
			    const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;
	struct walk *walk = &resolver->walk;
	struct runtime_join *join = begin_join(resolver, task, observation);
	enum late_cause late = walk_task(walk, task, seen) ? seen->late : LATE_NOT_PREEMPTED;

	walk->hook = NULL;
	if (seen->cause == CAUSE_TIMER)
		resolver->stack_use = MAX(resolver->stack_use, measure_stack(walk, &seen->stack));
	if (seen->flags & OBSERVED_LEAF_ONLY && (walk->depth || seen->kernel_depth))
		walk->end = WALK_AT_ROOT;
	if (walk->end != WALK_AT_ROOT &&
	    (is_kernel_thread(task, seen) || has_discarded_user_stack(resolver, seen)))
		return;
	if (join) {
		runtime_join_prepare(join, walk);
		pthread_mutex_lock(&task->process->lock);
		runtime_join_finish(join, walk, resolver->options->keeps_native);
		task->script_sp = join->stack.count ? task->stack.sp : 0;
		pthread_mutex_unlock(&task->process->lock);
	}

	bool lacks_root = join ? join->is_truncated || join->count > MAX_USER_DEPTH :
				 walk->end != WALK_AT_ROOT;

	if (lacks_root || walk->skips_caller)
		task->stack.flaws.cut = explain_cut(resolver, task, seen, late, join);
	if (lacks_root)
		mark_truncated(resolver);
	if (has_missed_script(walk, task, seen)) {
		mark_script(resolver, MARKER_SCRIPT_MISSED, late);
	} else if (late == LATE_TASK_RAN ||
		   (late && process_runtime_captures(&task->process->runtime) && join)) {
		mark_script(resolver, MARKER_APPROXIMATE, late);
		task->stack.flags |= SAMPLE_STITCHED;
	} else if (join && join->stack.shortfall) {
		task->stack.flaws.detail =
			stack_problems_find(&resolver->problems, join->stack.shortfall, NULL);
	}
	add_walked_frames(resolver, task, join, observation->time);
}

void stack_resolver_run(struct stack_resolver *resolver, struct task *task,
			const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;

	resolver->stack = &task->stack;
	task->stack.frames.count = 0;
	task->stack.flags = 0;
	task->stack.sp = seen->registers ? registers_sp(seen->registers) : 0;
	task->stack.syscall = seen->syscall;
	task->stack.flaws = (struct stack_flaws){ 0 };
	if (seen->flags & OBSERVED_SCRIPT) {
		add_script_frames(resolver, seen);
	} else {
		add_user_frames(resolver, task, observation);
		add_kernel_frames(resolver, seen);
		if (seen->kernel_stack)
			add_named_kernel_frames(resolver, seen->kernel_stack);
	}
	if (seen->cause == CAUSE_KERNEL)
		add_marker(resolver, MARKER_KERNEL);
}

/* These libraries wake threads on behalf of their callers, as pthread_mutex_unlock() does. */
static bool is_system_library(const struct binary *binary)
{
	static const char *const names[] = { "libc.so", "libc-",   "libpthread", "libstdc++",
					     "libc++",	"ld-musl", "libgcc_s" };
	const char *name = text_basename(binary->origin->mapping.path);

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_has_prefix(name, names[i]))
			return true;
	return false;
}

/* The innermost function of the program itself, or NULL. The caller frees it. */
static char *name_own_function(struct stack_resolver *resolver, struct task *task,
			       const struct observation *observation)
{
	walk_task(&resolver->walk, task, &observation->sample);
	for (size_t i = 0; i < resolver->walk.depth; i++) {
		const struct walked_frame *walked = &resolver->walk.frames[i];
		struct binary *binary = walked->place.owner;

		if (!binary || !walked->place.has_address || is_system_library(binary))
			continue;
		char *name = binary_function_name(walked);

		return name ? name : text_copy(binary_frame(walked, resolver->catalog)->name);
	}
	return NULL;
}

char *stack_resolver_name_waker(struct stack_resolver *resolver, struct task *task,
				const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;
	bool is_interrupt = seen->flags & OBSERVED_IN_INTERRUPT;
	AUTO_FREE char *function =
		task && !is_interrupt ? name_own_function(resolver, task, observation) : NULL;

	if (!function && seen->kernel_depth)
		function = text_copy(
			kernel_frame_at(resolver, seen, count_scheduler_frames(resolver, seen))
				->name);
	return text_format("%s:%s",
			   is_interrupt ? "[interrupt]" :
			   task		? task->comm :
					  MARKER_OTHER_THREAD,
			   function ? function : "?");
}
