#include "process/schedulers.h"

#include "elf/go_module.h"

struct error *scheduler_open(struct process *process, struct user_task_reader **result)
{
	for (size_t i = 0; i < process->space.count; i++) {
		const struct region *region = address_space_at(&process->space, i);
		const struct binary *binary = region->binary;

		if (!binary || !binary->elf)
			continue;
		bool is_go = (binary->flags & MODULE_MAIN) && elf_is_go(binary->elf);
		struct runtime_image *image =
			is_go || binary->runtime_kind == &python_kind ? region_image(region) : NULL;

		if (image)
			return (is_go ? goroutines_open :
					asyncio_open)(image, &process->runtime.source, result);
	}
	return NULL;
}

static bool is_function(const struct frame *frame, const char *file, const char *name)
{
	const struct symbol *symbol = frame->symbols;

	return frame->kind == FRAME_SCRIPT && symbol->file && strstr(symbol->file, file) &&
	       !strcmp(strrchr(symbol->function, '.') ? strrchr(symbol->function, '.') + 1 :
							symbol->function,
		       name);
}

/* An event loop that polls, also under nest_asyncio, or an executor's thread that has no work. */
static bool is_idle_in_python(const struct task_stack *stack)
{
	const struct frame *const *frames = stack->frames.items;
	bool polls = scheduler_polls(stack);

	for (size_t i = stack->frames.count; i--;) {
		if (polls && frames[i]->module && strstr(frames[i]->module->path, "/uvloop/"))
			return true;
		if (frames[i]->kind == FRAME_SCRIPT)
			return is_function(frames[i], "/concurrent/futures/thread.py", "_worker") ||
			       (i && is_function(frames[i], "/selectors.py", "select") &&
				is_function(frames[i - 1], "asyncio", "_run_once"));
	}
	return false;
}

bool scheduler_is_idle(struct user_task_reader *reader, const struct task_stack *stack)
{
	if (!reader->is_scheduler)
		return is_idle_in_python(stack);
	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct frame *frame = stack->frames.items[i];

		if (frame->module && (frame->module->flags & MODULE_MAIN) &&
		    reader->is_scheduler(reader, frame_symbol_address(frame)))
			return true;
	}
	return false;
}

const char *scheduler_find_unreadable(const struct process *process)
{
	if (process->runtime.kind && !strcmp(process->runtime.kind->name, "node"))
		return "node's promises";
	for (const struct task *task = process->tasks; task; task = task->next) {
		if (text_has_prefix(task->comm, "tokio-r"))
			return "tokio's tasks";
		if (text_has_prefix(task->comm, "VirtualThread-"))
			return "parked virtual threads";
	}
	if (process->runtime.kind == &python_kind &&
	    address_space_has_file(&process->space, "_greenlet."))
		return "parked greenlets";
	return NULL;
}
