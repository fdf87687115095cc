#include "support/synthetic.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "stream/catalog.h"

enum { FIRST_PID = 1000, FUNCTION_SIZE = 0x100, CALL_SITES = 3, SAMPLES_PER_FLUSH = 250 };

struct stack {
	const struct frame **frames;
	size_t depth;
	unsigned flags;
};

struct synthetic {
	struct reader reader;
	struct synthetic_options options;
	uint64_t random;
	struct catalog catalog;
	struct table frames; /* by function and call site */
	struct header header;
	struct stack *stacks;
	const struct thread **threads;
	const struct stack **latest; /* for each thread */
	const struct label_set **labels;
	uint64_t samples_made;
	uint64_t segments_ended;
	int64_t time;
	enum event_type next;
};

/* SplitMix64. */
uint64_t synthetic_random(uint64_t *state, uint64_t limit)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % limit;
}

static uint64_t draw(struct synthetic *synthetic, uint64_t limit)
{
	return synthetic_random(&synthetic->random, limit);
}

static const char *make_name(struct synthetic *synthetic, const char *stem, uint64_t number)
{
	static const char *const hostile[][2] = {
		{ "<script>alert(1)</script>&amp;]]>", "" },
		{ "\"double\" 'single' back\\slash ", "" },
		{ "semi;colon;", ";" },
		{ "line\nbreak\r\n\ttab", "" },
		{ "\x1b[31m\x1b]0;title\a", "\xc2\x9b" },
		{ "\xff\xfe\xc0\x80\xed\xa0\x80", "\xe2\x82" },
		{ "gr\xc3\xb6\xc3\x9f"
		  "e_\xe9\x96\xa2\xe6\x95\xb0_\xf0\x9f\x94\xa5",
		  "" },
		{ "std::map<int, char (*)(long)>::", "(void (*)(int)) const" },
		{ "# (1) %s%n $(true) ", " 7" },
	};
	static const char *const plain[] = { "", "" };
	const char *const *around =
		synthetic->options.hostile ? hostile[number % COUNT_OF(hostile)] : plain;
	AUTO_FREE char *name = text_format("%s%s%" PRIu64 "%s", around[0], stem, number, around[1]);

	return catalog_text(&synthetic->catalog, name);
}

static const struct module *make_module(struct synthetic *synthetic, uint64_t number)
{
	static const struct module_segment code = { 0x1000, 1 << 30, 0x1000 };
	const uint8_t build_id[20] = { 0xb1, 0x1d, (uint8_t)number };
	AUTO_FREE char *path = text_format("/synthetic/%s", make_name(synthetic, "module", number));
	const struct module draft = {
		.path = path,
		.build_id = build_id,
		.build_id_size = sizeof(build_id),
		.segments = &code,
		.segment_count = 1,
		.file_size = code.size + code.file_offset,
		.file_time = 1600000000 * SECOND,
		.flags = number == 0 ? MODULE_MAIN : 0,
	};

	return catalog_module(&synthetic->catalog, &draft);
}

static struct symbol make_symbol(struct synthetic *synthetic, const char *stem, uint64_t function,
				 uint64_t site)
{
	AUTO_FREE char *file = text_format("src/%s.c", make_name(synthetic, "file", function / 8));
	uint32_t start_line = 10 + 20 * (uint32_t)(function % 8);

	return (struct symbol){ make_name(synthetic, stem, function), NULL,
				catalog_text(&synthetic->catalog, file),
				start_line + 1 + (uint32_t)site, start_line };
}

/* Turns half of the functions into something other than a plain one with a name. */
static void vary_frame(struct catalog *catalog, struct frame *frame, uint64_t function,
		       const struct symbol *with_inlined)
{
	static const struct module kernel = { .path = "[kernel.kallsyms]" };

	switch (function % 10) {
	case 1:
		frame->symbols = with_inlined;
		frame->symbol_count = 3;
		break;
	case 3:
		frame->symbol_count = 0;
		break;
	case 5:
		frame->kind = FRAME_KERNEL;
		frame->module = catalog_module(catalog, &kernel);
		frame->address |= 0xffffffff80000000;
		frame->function_start |= 0xffffffff80000000;
		break;
	case 7:
		frame->kind = FRAME_JIT;
		frame->module = NULL;
		break;
	case 9:
		*frame = (struct frame){ .kind = FRAME_SCRIPT,
					 .symbols = frame->symbols,
					 .symbol_count = 1 };
		break;
	default:
		break;
	}
}

/* Site 0 is where the function is sampled; from the others it calls. */
static const struct frame *make_frame(struct synthetic *synthetic, uint64_t function, uint64_t site)
{
	uint64_t key = function * (CALL_SITES + 1) + site;
	const struct frame *frame = table_get(&synthetic->frames, key);

	if (frame)
		return frame;
	const struct symbol symbols[] = { make_symbol(synthetic, "inner", function, site),
					  make_symbol(synthetic, "middle", function, site),
					  make_symbol(synthetic, "function", function, site) };
	uint64_t start = 0x1000 + function * FUNCTION_SIZE;
	struct frame draft = {
		.module = make_module(synthetic, function % 3),
		.address = start + 0x10 * (site + 1),
		.function_start = start,
		.symbols = &symbols[2],
		.symbol_count = 1,
		.flags = FRAME_HAS_ADDRESS | FRAME_HAS_START | (site ? FRAME_RETURN_ADDRESS : 0),
	};

	if (synthetic->options.mixed)
		vary_frame(&synthetic->catalog, &draft, function, symbols);
	frame = catalog_frame(&synthetic->catalog, &draft);
	table_put(&synthetic->frames, key, frame);
	return frame;
}

/* Branches off `parent`, if any. A leaf that would repeat a stack gives way to a new function. */
static void grow_stack(struct synthetic *synthetic, struct stack *stack, const struct stack *parent,
		       struct table *seen)
{
	uint64_t functions = synthetic->options.functions;
	size_t shared = 0;
	uint64_t path = 0;

	if (parent)
		shared = draw(synthetic,
			      parent->depth < stack->depth ? parent->depth : stack->depth);
	for (size_t i = 0; i + 1 < stack->depth; i++) {
		uint64_t function = i ? draw(synthetic, functions) : 0;

		stack->frames[i] = i < shared ? parent->frames[i] :
						make_frame(synthetic, function,
							   1 + draw(synthetic, CALL_SITES));
		path = hash_text(path, stack->frames[i]->name);
	}
	uint64_t leaf = draw(synthetic, functions);
	if (table_get_number(seen, hash_number(path, leaf)))
		leaf = functions + seen->count;
	table_put_number(seen, hash_number(path, leaf), 1);
	stack->frames[stack->depth - 1] = make_frame(synthetic, leaf, 0);
}

static void vary_stack(struct synthetic *synthetic, struct stack *stack, size_t number)
{
	const char *marker = NULL;

	if (number == 3 || number == 4) {
		marker = number == 3 ? MARKER_LOST : MARKER_KERNEL;
		stack->flags = number == 3 ? SAMPLE_LOST : SAMPLE_ESTIMATED;
		stack->depth = 1;
	} else if (number == 5) {
		stack->depth = 0;
	} else if (number % 10 == 6) {
		marker = MARKER_TRUNCATED;
		stack->flags = SAMPLE_TRUNCATED;
	} else if (number % 10 == 7) {
		stack->flags = SAMPLE_STITCHED;
	}
	if (marker)
		stack->frames[0] = catalog_named_frame(&synthetic->catalog, FRAME_MARKER, marker);
}

static void make_stacks(struct synthetic *synthetic)
{
	const struct synthetic_options *options = &synthetic->options;
	struct arena *arena = &synthetic->catalog.arena;
	struct stack *stacks = arena_allocate(arena, options->stacks, sizeof(*stacks));
	SCOPED(table) seen = { 0 };

	for (size_t i = 0; i < options->stacks; i++) {
		stacks[i].depth =
			options->depth - (options->mixed ? draw(synthetic, options->depth) : 0);
		stacks[i].frames =
			arena_allocate(arena, stacks[i].depth, sizeof(*stacks[i].frames));
		grow_stack(synthetic, &stacks[i], i ? &stacks[draw(synthetic, i)] : NULL, &seen);
	}
	for (size_t i = 0; options->mixed && i < options->stacks; i++)
		vary_stack(synthetic, &stacks[i], i);
	synthetic->stacks = stacks;
}

static void make_threads_and_labels(struct synthetic *synthetic)
{
	const struct synthetic_options *options = &synthetic->options;
	struct catalog *catalog = &synthetic->catalog;

	synthetic->threads = arena_allocate(&catalog->arena, options->threads, sizeof(void *));
	synthetic->latest = arena_allocate(&catalog->arena, options->threads, sizeof(void *));
	synthetic->labels = arena_allocate(&catalog->arena, options->labels + 1, sizeof(void *));
	for (size_t i = 0; i < options->threads; i++) {
		const struct thread draft = {
			.comm = make_name(synthetic, "thread", i),
			.pid = (int32_t)(FIRST_PID + i % options->processes),
			.tid = (int32_t)(FIRST_PID + i),
			.recording_id = synthetic->header.recording_id,
			.host = options->host,
		};

		synthetic->threads[i] = catalog_thread(catalog, &draft);
	}
	for (size_t i = 0; i < options->labels; i++) {
		const struct label pair[] = { { "request", make_name(synthetic, "r", i) },
					      { "parity", i % 2 ? "odd" : "even" } };

		synthetic->labels[i] = catalog_labels(catalog, pair, COUNT_OF(pair));
	}
}

static struct sample make_sample(struct synthetic *synthetic)
{
	static const char *const syscalls[] = { "futex", "epoll_wait", NULL };
	const struct synthetic_options *options = &synthetic->options;
	uint64_t period = synthetic->header.period;
	uint64_t number = synthetic->samples_made++;
	size_t thread = draw(synthetic, options->threads);
	const struct stack **stack = &synthetic->latest[thread];

	if (number < options->stacks)
		*stack = &synthetic->stacks[number];
	else if (!*stack || draw(synthetic, 4) > 0)
		*stack = &synthetic->stacks[draw(synthetic, options->stacks)];
	struct sample sample = {
		.thread = synthetic->threads[thread],
		.frames = (*stack)->frames,
		.depth = (*stack)->depth,
		.time = (int64_t)(number * period + draw(synthetic, period / 100 + 1)),
		.count = (*stack)->flags & SAMPLE_LOST ? 1 + draw(synthetic, 5) : 1,
		.labels = synthetic->labels[draw(synthetic, options->labels + 1)],
		.state = STATE_RUNNING + (options->wall ? (unsigned)draw(synthetic, 3) : 0),
		.flags = (*stack)->flags,
	};

	sample.weight = sample.count * period;
	if (sample.flags & SAMPLE_ESTIMATED) {
		sample.weight = 1 + draw(synthetic, 3 * period);
		sample.count = sample.weight / period;
	}
	if (sample.state == STATE_BLOCKED)
		sample.syscall = syscalls[draw(synthetic, COUNT_OF(syscalls))];
	synthetic->time = (int64_t)(synthetic->samples_made * period);
	return sample;
}

static enum event_type type_after(const struct synthetic *synthetic, enum event_type type)
{
	const struct synthetic_options *options = &synthetic->options;
	uint64_t last = options->samples * (synthetic->segments_ended + 1) / options->segments;

	if (type == EVENT_END)
		return synthetic->segments_ended < options->segments ? EVENT_BEGIN : EVENT_DONE;
	if (type == EVENT_SAMPLE && synthetic->samples_made % SAMPLES_PER_FLUSH == 0)
		return EVENT_FLUSH;
	if (options->unknown && (type == EVENT_BEGIN || type == EVENT_FLUSH))
		return EVENT_FOREIGN;
	return synthetic->samples_made < last ? EVENT_SAMPLE : EVENT_END;
}

static struct error *next_event(struct reader *reader, struct event *event)
{
	static const uint8_t payload[] = "from a newer writer";
	struct synthetic *synthetic = CONTAINER_OF(reader, struct synthetic, reader);
	struct header *header = &synthetic->header;

	event->type = synthetic->next;
	if (event->type == EVENT_SAMPLE) {
		event->sample = make_sample(synthetic);
	} else if (event->type == EVENT_BEGIN) {
		header->start = synthetic->time;
		header->clock_origin = 5000 * SECOND + synthetic->time;
		header->wall_origin = 1700000000 * SECOND + synthetic->time;
		event->header = header;
	} else if (event->type == EVENT_FLUSH) {
		event->horizon = synthetic->time;
	} else if (event->type == EVENT_FOREIGN) {
		event->foreign = (struct foreign_record){ 200, payload, sizeof(payload) };
	} else if (event->type == EVENT_END) {
		bool last = ++synthetic->segments_ended == synthetic->options.segments;

		event->end =
			(struct segment_end){ synthetic->time, last && synthetic->options.partial };
	}
	synthetic->next = type_after(synthetic, event->type);
	return NULL;
}

static void destroy(struct reader *reader)
{
	struct synthetic *synthetic = CONTAINER_OF(reader, struct synthetic, reader);

	catalog_deinit(&synthetic->catalog);
	table_deinit(&synthetic->frames);
	free(synthetic);
}

struct reader *synthetic_reader_create(const struct synthetic_options *options)
{
	struct synthetic *synthetic = memory_allocate(1, sizeof(*synthetic));

	*synthetic = (struct synthetic){
		{ next_event, destroy }, *options, options->seed, .next = EVENT_BEGIN
	};
	synthetic->header = (struct header){
		.recording_id = 1 + draw(synthetic, UINT64_MAX),
		.rate = options->rate,
		.period = SECOND / options->rate,
		.mode = options->wall ? MODE_WALL : MODE_CPU,
		.timed = true,
		.unit = UNIT_NANOSECONDS,
		.event = options->wall ? "wall-clock" : "task-clock",
		.clock = "CLOCK_MONOTONIC",
		.backend = "synthetic",
		.host = options->host,
		.command = make_name(synthetic, "command", 0),
	};
	make_stacks(synthetic);
	make_threads_and_labels(synthetic);
	return &synthetic->reader;
}
