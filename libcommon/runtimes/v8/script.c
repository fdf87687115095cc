#include "runtimes/v8/script.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "runtimes/v8/url.h"

enum { MAX_SOURCE_LENGTH = 40 << 20, MAX_FILE_SIZE = 256 << 20, MAX_SCRIPTS_SIZE = 32 << 20 };

/* What follows a Script's name, and its line ends. */
enum { NAME_TO_LINE_OFFSET = 8, LINE_ENDS_TO_ID = 8 };

/* Leaves `source` NULL unless the process has a plain file there. */
static struct error *open_file(struct v8 *v8, const char *path, struct source **source)
{
	struct memory_source *target = v8->runtime.memory->source;
	AUTO_CLOSE int handle =
		target->open_path && path && path[0] == '/' ? target->open_path(target, path) : -1;
	struct stat status;

	if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	if (status.st_size > MAX_FILE_SIZE)
		return error_create("%s passes the limit of %d MiB", path, MAX_FILE_SIZE >> 20);

	AUTO_FREE char *link = text_format("/proc/self/fd/%d", handle);

	return source_open(link, source);
}

static bool is_visible_ascii(uint8_t byte)
{
	return byte > ' ' && byte <= '~';
}

/* 0 at the end. */
static uint8_t take_visible_ascii(struct cursor *text)
{
	while (cursor_left(text)) {
		uint8_t byte = cursor_u8(text);

		if (is_visible_ascii(byte))
			return byte;
	}
	return 0;
}

/* A script that has been rebuilt has a new map. Only ASCII is compared, which needs no decoding. */
static struct error *check_unchanged(struct v8 *v8, const char *path, struct cursor text)
{
	AUTO(source) source = NULL;
	struct cursor window = { 0 };
	bool is_same = true;

	TRY(open_file(v8, path, &source));
	while (source && is_same) {
		TRY(source_peek(source, 1, &window));
		size_t size = cursor_left(&window);

		if (!size)
			break;
		for (uint8_t byte; is_same && (byte = take_visible_ascii(&window));)
			is_same = byte == take_visible_ascii(&text);
		source_consume(source, size);
	}
	return is_same && !take_visible_ascii(&text) ?
		       NULL :
		       error_create("that file is no longer what node has loaded");
}

/* A map that is not there is no error, since many packages name one that they leave out. */
static struct error *read_map(struct v8 *v8, struct v8_script *script, uint64_t string,
			      struct buffer *text)
{
	struct span span = script->outline.map_url;
	SCOPED(buffer) url = { 0 };
	AUTO(source) source = NULL;

	if (url_decode_data(cursor_over(text->bytes + span.start, span.size), &url)) {
		buffer_deinit(text);
		source = source_from_buffer(&url);
		return source_map_read(source, script->file, &script->map);
	}
	v8_add_text(v8, string, span, &url);

	AUTO_FREE char *path = url_to_path(buffer_text(&url), script->file);

	TRY(open_file(v8, path, &source));
	if (!source)
		return NULL;
	TRY(check_unchanged(v8, script->file, cursor_over(text->bytes, text->size)));
	buffer_deinit(text);
	return source_map_read(source, path, &script->map);
}

static void read_text(struct v8 *v8, struct v8_script *script, uint64_t string)
{
	struct span all = { 0, v8_string_length(v8, string) };
	SCOPED(buffer) text = { 0 };

	if (all.size > MAX_SOURCE_LENGTH || !v8_add_narrow_text(v8, string, all, &text))
		return;
	outline_scan(&script->outline, cursor_over(text.bytes, text.size));

	AUTO(error) error =
		script->outline.map_url.size ? read_map(v8, script, string, &text) : NULL;

	if (error && !v8->runtime.notice)
		v8->runtime.notice =
			text_format("the source map of %s is not used: %s",
				    script->file ? script->file : "an eval", error->message);
	v8->scripts_size +=
		outline_size(&script->outline) + (script->map ? source_map_size(script->map) : 0);
}

const struct v8_script *v8_find_script(struct v8 *v8, uint64_t object)
{
	const struct v8_layout *layout = &v8->layout;

	if (v8_type(v8, object) != layout->script_type)
		return NULL;

	uint64_t string = v8_field(v8, object, layout->script_source);
	const char *name = v8_string_text(v8, v8_field(v8, object, layout->script_name));
	/* Scripts move, and each worker numbers its own. */
	AUTO_FREE char *key = text_format(
		"%u %u %s", v8_integer(v8, object, layout->script_line_ends + LINE_ENDS_TO_ID),
		v8_string_length(v8, string), name ? name : "");
	union dictionary_value *known = dictionary_at_text(&v8->scripts, key);

	if (known->pointer)
		return known->pointer;

	struct v8_script *script = arena_allocate(&v8->scripts.arena, 1, sizeof(*script));
	AUTO_FREE char *path =
		name && text_has_prefix(name, "file:") ? url_to_path(name, NULL) : NULL;

	name = path ? path : name;
	script->file = name ? arena_copy_text(&v8->scripts.arena, name, strlen(name)) : NULL;
	script->line_offset =
		(int32_t)v8_integer(v8, object, layout->script_name + NAME_TO_LINE_OFFSET);
	script->older = v8->newest_script;
	known->pointer = v8->newest_script = script;
	if (!v8_scripts_are_full(v8))
		read_text(v8, script, string);
	return script;
}

void v8_forget_scripts(struct v8 *v8)
{
	for (struct v8_script *script = TAKE(v8->newest_script); script; script = script->older) {
		outline_deinit(&script->outline);
		source_map_destroy(script->map);
	}
	dictionary_deinit(&v8->scripts);
	v8->scripts_size = 0;
}

bool v8_scripts_are_full(const struct v8 *v8)
{
	return v8->scripts_size + v8->scripts.arena.size > MAX_SCRIPTS_SIZE;
}

bool v8_script_map(const struct v8_script *script, uint32_t position,
		   struct original_place *original)
{
	return script->map && outline_can_locate(&script->outline, position) &&
	       source_map_find(script->map, outline_locate(&script->outline, position), original);
}

void v8_script_locate(const struct v8_script *script, uint32_t position,
		      struct runtime_frame *frame)
{
	struct original_place original;

	frame->file = script->file;
	frame->line = 0;
	if (v8_script_map(script, position, &original)) {
		frame->file = original.file;
		frame->line = original.place.line + 1;
	} else if (outline_can_locate(&script->outline, position)) {
		frame->line = outline_locate(&script->outline, position).line + 1 +
			      (uint32_t)script->line_offset;
	}
}
