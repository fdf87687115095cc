/* Tells PHP's version, and fits its frames to the native ones. */
#include "runtimes/php/php.h"

#include "arch/aarch64/registers.h"
#include "arch/x86_64/registers.h"
#include "runtimes/own_work.h"

static const struct php_layout layouts[] = {
	{ 20210902, 488, 68, 72, 144, 152 },  /* 8.1 */
	{ 20220829, 488, 80, 88, 152, 160 },  /* 8.2 */
	{ 20230831, 488, 76, 80, 144, 152 },  /* 8.3 */
	{ 20240924, 488, 96, 104, 168, 176 }, /* 8.4 */
	{ 20250925, 512, 96, 104, 168, 176 }, /* 8.5 */
};

static const struct work_pattern work[] = {
	{ &gc_marker, "zend_gc_collect_cycles*" },
	{ &compile_marker, "compile_file" },
	{ &compile_marker, "compile_string" },
	{ &compile_marker, "zend_optimize_script" },
	{ 0 },
};

static struct php *php_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct php, runtime);
}

/* No symbol has the version, but modules do. The first, the core, may have the engine's instead. */
static void find_layout(struct php *php)
{
	enum { MAX_VERSION_SIZE = 64 };
	struct target_memory *memory = php->runtime.memory;

	if (target_u32(memory, php->module_registry + HASH_TABLE_USED) < 2)
		return;

	uint64_t buckets = target_u64(memory, php->module_registry + HASH_TABLE_DATA);
	uint64_t module = target_u64(memory, buckets + BUCKET_SIZE);
	uint32_t api = target_u32(memory, module + MODULE_API);
	SCOPED(buffer) version = { 0 };

	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].api == api)
			php->layout = &layouts[i];
	if (!php->layout && target_append_text(memory, target_u64(memory, module + MODULE_VERSION),
					       MAX_VERSION_SIZE, &version))
		php->runtime.refusal =
			error_create("PHP %s is not supported", buffer_text(&version));
}

static void capture(struct runtime *runtime, const struct runtime_thread *thread,
		    struct runtime_stack *stack)
{
	struct php *php = php_of(runtime);
	/* The evaluator reserves this register for its place. */
	unsigned opline = runtime->arch->machine == EM_X86_64 ? X86_R15 : AARCH64_X(28);

	/* Any other thread is a library's, such as one in which curl looks up a name. */
	if (!thread->is_main)
		return;
	if (!php->layout && !runtime->refusal)
		find_layout(php);
	frame_cache_trim(runtime);
	if (php->layout)
		php_read_frames(php, runtime_register(thread->registers, opline), stack);
}

/* Before 8.5, the helpers that the JIT's code calls are in a library of their own. */
static void note_opcache(struct php *php, const struct walked_frame *frame)
{
	if (!frame->place.table || address_range_holds(php->runtime.image, frame->pc) ||
	    strcmp(text_basename(site_table_file(frame->place.table)->name), "opcache.so") != 0)
		return;
	if (!php->opcache.start || frame->pc <= php->opcache.start)
		php->opcache.start = frame->pc - 1;
	php->opcache.end = MAX(php->opcache.end, frame->pc + 1);
}

static bool owns(struct runtime *runtime, uint64_t pc)
{
	return address_range_holds(runtime->image, pc) ||
	       address_range_holds(php_of(runtime)->opcache, pc);
}

/* The evaluator jumps to the JIT's code, which so takes over its frame. */
static bool is_evaluator(const struct php *php, const struct walked_frame *frame)
{
	return !frame->place.owner || address_range_holds(php->evaluator, frame->pc);
}

/* Gives an address to the frames from `next` on that evaluators up to `last` run. */
static size_t place_frames(struct runtime_stack *stack, size_t next, uint64_t last,
			   uint64_t address)
{
	for (; next < stack->count && stack->items[next].stack_address <= last; next++)
		stack->items[next].stack_address = address;
	return next;
}

/*
 * A walk ends early at the bottom of a fiber, and in generated code. If it ends in PHP's own code,
 * the frames that are left go there: PHP's list has every call, those of functions in C too.
 */
static void place(struct runtime *runtime, const struct walk *walk, struct runtime_stack *stack)
{
	struct php *php = php_of(runtime);
	bool is_rooted = walk->end == WALK_AT_ROOT;
	uint64_t outermost = 0;
	uint64_t evaluators = 0;
	size_t next = 0;

	for (size_t i = 0; i < walk->depth; i++) {
		const struct walked_frame *frame = &walk->frames[i];

		note_opcache(php, frame);
		/* Compiled code keeps its place up to date only for calls. */
		if (!frame->place.owner && !next && stack->count)
			stack->items[0].line = 0;
		if (is_evaluator(php, frame))
			next = place_frames(stack, next, evaluators++, frame->sp);
		/* The root itself is _start, which lies beyond the C library's frames. */
		if (is_rooted && i + 1 == walk->depth)
			break;
		if (!frame->place.owner || owns(runtime, frame->pc))
			outermost = frame->sp;
		else if (!is_rooted)
			outermost = 0;
	}
	place_frames(stack, next, UINT64_MAX, outermost);
}

static struct error *init(struct runtime *runtime, struct runtime_image *image)
{
	struct php *php = php_of(runtime);

	php->executor_globals = runtime_image_symbol(image, "executor_globals").start;
	if (!php->executor_globals)
		return error_create("PHP built with thread safety is not supported");
	php->module_registry = runtime_image_symbol(image, "module_registry").start;
	php->frameless_functions = runtime_image_symbol(image, "zend_flf_functions").start;
	php->evaluator = runtime_image_symbol(image, "execute_ex");
	return NULL;
}

const struct runtime_kind php_kind = {
	.name = "php",
	.library = "libphp",
	.symbol = "zend_execute_ex",
	.generates_code = true,
	.work = work,
	.size = sizeof(struct php),
	.init = init,
	.capture = capture,
	.place = place,
	.owns = owns,
};
