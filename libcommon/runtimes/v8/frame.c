/* Tells what a frame is, and asks the reader of its kind of code. */
#include "runtimes/v8/frame.h"

/* The code of one isolate lies within so many bytes. */
#define CODE_RANGE_SIZE (UINT64_C(128) << 20)

static bool has_type_between(struct v8 *v8, uint64_t object, int32_t first, int32_t last)
{
	int32_t type = v8_type(v8, object);

	return type >= first && type <= last;
}

/* The SharedFunctionInfo of the frame, or 0 if that is no JavaScript frame. */
static uint64_t function_at(struct v8 *v8, const struct v8_frame *frame)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t context = v8_slot(frame, layout->frame_context);
	uint64_t function = v8_slot(frame, layout->frame_function);

	if (!v8_is_object(context) || !v8_is_object(function))
		return 0;
	function = v8_follow(v8, function);
	if (!has_type_between(v8, function, layout->first_function_type,
			      layout->last_function_type) ||
	    !has_type_between(v8, v8_follow(v8, context), layout->first_context_type,
			      layout->last_context_type))
		return 0;
	return v8_follow(v8, v8_field(v8, function, layout->function_shared));
}

/* NULL unless `pc` is in compiled code of the frame's function. */
static const struct cached_frames *compiled_frames(struct v8 *v8, const struct v8_frame *frame,
						   uint64_t pc)
{
	struct v8_code code;

	if (!pc || !v8_find_code(v8, pc, &code))
		return NULL;

	const struct cached_frames *frames = v8_bytecode_frame(v8, frame, &code);

	return frames ? frames : v8_optimized_frames(v8, frame, &code);
}

/*
 * The stack alone says what a caller runs, once that has been read: compiled code is known by its
 * closure and return address, and the interpreter's by its closure, bytecode and offset.
 */
static struct frame_key call_key(const struct v8 *v8, const struct v8_frame *frame,
				 bool is_compiled)
{
	const struct v8_layout *layout = &v8->layout;

	return (struct frame_key){
		{ v8_slot(frame, layout->frame_function), frame->pc,
		  is_compiled ? 0 : v8_slot(frame, layout->frame_bytecode_array),
		  is_compiled ? 0 : v8_slot(frame, layout->frame_bytecode_offset) }
	};
}

static const struct cached_frames *recall(const struct v8 *v8, struct frame_key key)
{
	const union dictionary_value *known = dictionary_find(&v8->calls, &key, sizeof(key));

	return known ? known->constant : NULL;
}

static void add_javascript_frames(struct v8 *v8, const struct v8_frame *frame,
				  struct runtime_stack *stack)
{
	const struct cached_frames *frames = compiled_frames(v8, frame, frame->pc);
	struct frame_key key = call_key(v8, frame, frames);
	struct runtime_frame lineless = frame->function->frame;

	/* `other_pc` may be any word and a search is slow, so it must lie near known code. */
	if (!frames && frame->other_pc - v8->recent_stream + CODE_RANGE_SIZE < 2 * CODE_RANGE_SIZE)
		frames = compiled_frames(v8, frame, frame->other_pc);
	if (!frames)
		frames = v8_bytecode_frame(v8, frame, NULL);
	if (frames && !frame->registers)
		dictionary_at(&v8->calls, &key, sizeof(key))->constant = frames;
	lineless.stack_address = frame->fp;
	if (!cached_frames_push(frames, frame->fp, stack))
		runtime_stack_add(stack, &lineless);
}

void v8_add_frames(struct v8 *v8, struct v8_frame frame, struct runtime_stack *stack)
{
	const struct cached_frames *known = NULL;

	if (!frame.registers && v8_is_object(v8_slot(&frame, v8->layout.frame_context))) {
		known = recall(v8, call_key(v8, &frame, true));
		known = known ? known : recall(v8, call_key(v8, &frame, false));
	}
	if (known) {
		cached_frames_push(known, frame.fp, stack);
		return;
	}
	frame.shared = function_at(v8, &frame);
	frame.function = v8_find_function(v8, frame.shared);
	if (!frame.function)
		v8_add_wasm_frames(v8, &frame, stack);
	else if (!frame.function->is_hidden)
		add_javascript_frames(v8, &frame, stack);
}
