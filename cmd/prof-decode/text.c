/* The text of `perf script`, which timeline viewers import. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/escape.h"
#include "decode.h"

/* A sample that stands for several is repeated, since other readers count the repeats. */
enum { MAX_REPEATS = 1000 };

static const char *event_name(const struct header *header)
{
	if (!header_weighs_time(header) || header_weighs_delay(header))
		return header->event ? header->event : header->unit;
	return header->mode == MODE_WALL ? "wall-clock" : "task-clock";
}

/* Readers would take a line that begins with # for a comment, and a space for an event's end. */
static void print_name(struct buffer *text, const char *name, uint8_t awkward, bool anywhere)
{
	size_t start = text->size;

	escape_printable(text, name);
	for (size_t i = start; i < (anywhere ? text->size : start + 1); i++)
		if (text->bytes[i] == awkward)
			text->bytes[i] = '_';
}

static void print_event_line(struct buffer *text, const struct header *header,
			     const struct sample *sample, uint64_t weight)
{
	const struct thread *thread = sample->thread;
	int64_t time = time_add(time_add(header->clock_origin, -header->start), sample->time);

	if (time < 0)
		time = 0;
	print_name(text, thread->comm ? thread->comm : "[unknown]", '#', false);
	buffer_printf(text, " %" PRId32 "/%" PRId32 " %" PRId64 ".%06" PRId64 ": %10" PRIu64 " ",
		      thread->pid, thread->tid, time / SECOND, time % SECOND / MICROSECOND, weight);
	print_name(text, event_name(header), ' ', true);
	buffer_add_text(text, ":\n");
}

/* Readers tell kernel and JIT frames by the names that perf gives their modules. */
static void print_module(struct buffer *text, const struct frame *frame, int32_t pid)
{
	if (frame->kind == FRAME_KERNEL)
		buffer_add_text(text, "[kernel.kallsyms]");
	else if (frame->kind == FRAME_JIT)
		buffer_printf(text, "/tmp/perf-%" PRId32 ".map", pid < 0 ? 0 : pid);
	else if (frame->module && !strcmp(frame->module->path, "[vdso]"))
		buffer_add_text(text, "linux-vdso.so.1"); /* or they would take it for the kernel */
	else
		escape_printable(text, frame->module ? frame->module->path : "[unknown]");
}

/* There is always an offset, so a reader that strips one leaves "libfoo.so+0x1a20" whole. */
static void print_frame(struct buffer *text, const struct frame *frame, int32_t pid)
{
	bool has_offset =
		(frame->flags & FRAME_HAS_START) && frame->address > frame->function_start;

	for (size_t i = 0; i < frame_function_count(frame); i++) {
		buffer_printf(text, "\t%16" PRIx64 " ", frame->address);
		escape_printable(text, frame_function(frame, i).function);
		buffer_printf(text, "+0x%" PRIx64 " (",
			      has_offset ? frame->address - frame->function_start : 0);
		if (frame_function_is_inlined(frame, i))
			buffer_add_text(text, "inlined");
		else
			print_module(text, frame, pid);
		buffer_add_text(text, ")\n");
	}
}

static void print_sample(struct buffer *text, const struct header *header,
			 const struct sample *sample)
{
	uint64_t repeats = sample->count;
	uint64_t weight_left = sample->weight;

	if (repeats == 0 || repeats > MAX_REPEATS) {
		buffer_printf(text, "# samples: %" PRIu64 "\n", sample->count);
		repeats = 1;
	}
	for (; repeats > 0; repeats--) {
		uint64_t weight = weight_left / repeats;

		weight_left -= weight;
		print_event_line(text, header, sample, weight);
		for (size_t i = sample->depth; i-- > 0;)
			print_frame(text, sample->frames[i], sample->thread->pid);
		buffer_add_byte(text, '\n');
	}
}

void print_as_perf_script(struct buffer *text, const struct header *header,
			  const struct event *event)
{
	if (event->type == EVENT_SAMPLE)
		print_sample(text, header, &event->sample);
	else if (event->type == EVENT_END && event->end.partial)
		buffer_add_text(text, "# " MARKER_PARTIAL "\n");
}
