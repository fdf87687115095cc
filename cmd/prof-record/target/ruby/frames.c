#include "prof-record/target/ruby/frames.h"

enum { CACHE_BITS = 12 };

/* Naming a frame makes objects, so names are kept. */
struct named_frame {
	VALUE frame;
	char *function;
	char *file;
	uint32_t start_line;
};

static struct named_frame cache[1 << CACHE_BITS];
static bool has_cached;

/* One more than fits, to tell a stack that is cut. */
static VALUE frames[MAX_SCRIPT_DEPTH + 1];
static int lines[MAX_SCRIPT_DEPTH + 1];
static int depth;

void frames_mark(void)
{
	for (int i = 0; i < depth; i++)
		rb_gc_mark(frames[i]);
	for (size_t i = 0; has_cached && i < sizeof(cache) / sizeof(*cache); i++)
		if (cache[i].frame)
			rb_gc_mark(cache[i].frame);
}

static char *copy_string(VALUE string)
{
	char *copy = RB_TYPE_P(string, T_STRING) ?
			     strndup(RSTRING_PTR(string), (size_t)RSTRING_LEN(string)) :
			     strndup("", 0);

	RB_GC_GUARD(string);
	if (!copy)
		rb_memerror();
	return copy;
}

/* Nil for a method that is written in C. */
static VALUE file_of(VALUE frame)
{
	VALUE path = rb_profile_frame_path(frame);
	VALUE absolute = NIL_P(path) ? Qnil : rb_profile_frame_absolute_path(frame);

	return NIL_P(absolute) ? path : absolute;
}

static const struct named_frame *name_frame(VALUE frame)
{
	struct named_frame *named =
		&cache[frame * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];

	if (named->frame == frame)
		return named;
	free(named->function);
	free(named->file);
	*named = (struct named_frame){ 0 };
	named->function = copy_string(rb_profile_frame_full_label(frame));
	named->file = copy_string(file_of(frame));

	VALUE start_line = rb_profile_frame_first_lineno(frame);
	named->start_line = FIXNUM_P(start_line) ? (uint32_t)FIX2LONG(start_line) : 0;
	named->frame = frame;
	has_cached = true;
	return named;
}

static VALUE add_frames(VALUE argument)
{
	struct script_stack *stack = (struct script_stack *)argument;

	for (int i = 0; i < depth; i++) {
		const struct named_frame *named = name_frame(frames[i]);
		struct script_frame_lines place = { lines[i] > 0 ? (uint32_t)lines[i] : 0,
						    named->start_line };

		/* Below the main script lies a second <main>, which runs no code. */
		if (i && i == depth - 1 && !place.line && !strcmp(named->function, "<main>"))
			break;
		if (!script_stack_add(stack, named->function, named->file, place))
			break;
	}
	return Qnil;
}

void frames_walk(struct thread_handle handle, struct script_stack *stack)
{
	int state = 0;

	depth = vm_frames(handle, MAX_SCRIPT_DEPTH + 1, frames, lines);
	stack->awaits_lock = depth > 0 && vm_shows_preemption(handle, frames[0]);
	rb_protect(add_frames, (VALUE)stack, &state);
	if (state)
		rb_set_errinfo(Qnil);
	stack->has_failed |= state || depth < 0;
	depth = 0;
}
