#include "excerpts.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/escape.h"
#include "source_policy.h"

enum { CONTEXT_LINES = 12, MAX_LINE_SIZE = 240, MAX_SOURCE_MIB = 4 };

struct sampled_line {
	const char *path;
	size_t file; /* these two are indexes in the page */
	size_t function;
	uint32_t line;
	uint32_t start_line;
};

struct excerpt_writer {
	struct buffer *json;
	size_t size_limit; /* of `json` */
	int64_t recorded;  /* in seconds since the epoch; 0 if unknown */
	struct source_files files;
	struct source_policy policy;
	LIST_OF(struct sampled_line) lines; /* by file, function and line */
};

static void excerpt_writer_deinit(struct excerpt_writer *writer)
{
	source_files_deinit(&writer->files);
	source_policy_deinit(&writer->policy);
	free(writer->lines.items);
}

static int compare_lines(const void *first, const void *second)
{
	const struct sampled_line *left = first;
	const struct sampled_line *right = second;

	return COMPARE(left->file, right->file)			?:
		       COMPARE(left->function, right->function) ?:
								  COMPARE(left->line, right->line);
}

static void collect_lines(struct excerpt_writer *writer, const struct profile *profile,
			  struct page_functions *functions)
{
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = profile->locations.items[i];
		const struct frame *frame = location->frame;

		for (size_t depth = 0; depth < frame->symbol_count; depth++) {
			const struct symbol *symbol = &frame->symbols[depth];

			if (symbol->file && symbol->line)
				*PUSH(&writer->lines) = (struct sampled_line){
					symbol->file,
					json_list_name(&functions->files, symbol->file),
					page_functions_add(functions, location, depth),
					symbol->line, symbol->start_line
				};
		}
	}
	SORT_LIST(&writer->lines, compare_lines);
}

/* In columns, or SIZE_MAX for a blank line. `*first` is the first byte after it. */
static size_t indentation(const struct source_file *file, size_t number, uint8_t *first)
{
	struct source_line line = source_file_line(file, number);
	size_t columns = 0;

	for (size_t i = 0; i < line.size; i++) {
		*first = line.bytes[i];
		if (*first != ' ' && *first != '\t')
			return columns;
		columns += *first == '\t' ? 8 - columns % 8 : 1;
	}
	return SIZE_MAX;
}

/*
 * A profile does not say where a function ends. Its body is taken to go on after `last` while lines
 * are indented further than its first line, and to include a closing brace.
 */
static size_t find_end(const struct source_file *file, size_t start, size_t last)
{
	uint8_t first = 0;
	size_t outer = indentation(file, start, &first);
	size_t end = last;

	if (indentation(file, last, &first) <= outer)
		return last;
	for (size_t next = last + 1; next <= last + CONTEXT_LINES && next <= file->line_count;
	     next++) {
		size_t columns = indentation(file, next, &first);

		if (columns <= outer)
			return first == '}' && columns == outer ? next : end;
		if (columns != SIZE_MAX)
			end = next;
	}
	return end;
}

static void add_line(struct buffer *json, const struct source_file *file, size_t number)
{
	struct source_line line = source_file_line(file, number);
	size_t size = line.size > MAX_LINE_SIZE ?
			      character_start((const char *)line.bytes, MAX_LINE_SIZE) :
			      line.size;
	AUTO_FREE char *text = text_format("%.*s%s", (int)size, (const char *)line.bytes,
					   size < line.size ? "…" : "");
	json_open(json, NULL, '[');
	json_add_count(json, NULL, number);
	json_add_text(json, NULL, text);
	json_close(json, "]");
}

/* Where the function's first line is unknown, only the sampled lines are sure to be its own. */
static void add_lines(struct buffer *json, const struct source_file *file,
		      const struct sampled_line *lines, size_t count)
{
	size_t written = 0;

	for (size_t i = 0; i < count && lines[i].line <= file->line_count; i++) {
		size_t start = lines[i].start_line;
		size_t from = lines[i].line;
		size_t to = from;

		if (start > 0 && start <= from) {
			to = find_end(file, start, from);
			from = from - start > CONTEXT_LINES ? from - CONTEXT_LINES : start;
			if (written < start && start < from)
				add_line(json, file, start);
		}
		for (size_t number = from > written ? from : written + 1; number <= to; number++)
			add_line(json, file, written = number);
	}
}

static struct error *find_file(struct excerpt_writer *writer, const char *path,
			       const struct source_file **file)
{
	if (writer->json->size > writer->size_limit)
		return error_create("the page already holds %d MiB of source", MAX_SOURCE_MIB);
	TRY(source_files_find(&writer->files, path, file));
	return source_policy_check(&writer->policy, *file);
}

/* Appends [function, file, what is amiss, [[number, text], ...]]. */
static void add_excerpt(struct excerpt_writer *writer, const struct sampled_line *lines,
			size_t count)
{
	struct buffer *json = writer->json;
	const struct source_file *file = NULL;
	AUTO(error) error = find_file(writer, lines->path, &file);

	json_open(json_new_line(json), NULL, '[');
	json_add_count(json, NULL, lines->function);
	json_add_count(json, NULL, lines->file);
	if (error)
		json_add_name(json, NULL,
			      error->code == ENOENT ? "the file was not found" : error->message);
	else if (file && writer->recorded && file->modified > writer->recorded)
		json_add_name(json, NULL, "the file has changed since the recording");
	else
		json_add_name(json, NULL, NULL);
	json_open(json, NULL, '[');
	if (!error && file)
		add_lines(json, file, lines, count);
	json_close(json, "]]");
}

void add_excerpts(struct buffer *json, const struct html_page *page,
		  struct page_functions *functions)
{
	const struct profile *profile = page->timeline->profile;
	SCOPED(excerpt_writer) writer = {
		.json = json,
		.size_limit = json->size + (MAX_SOURCE_MIB << 20),
		.recorded = profile->header.wall_origin / SECOND,
		.files.folders = &page->options->source_folders,
	};

	if (page->options->no_source) {
		json_add_text(json, "excerpts", NULL);
		return;
	}
	source_policy_init(&writer.policy, &page->options->source_folders);
	collect_lines(&writer, profile, functions);
	json_open(json_new_line(json), "excerpts", '[');

	const struct sampled_line *lines = writer.lines.items;
	for (size_t first = 0, end = 0; first < writer.lines.count; first = end) {
		while (end < writer.lines.count && lines[end].file == lines[first].file &&
		       lines[end].function == lines[first].function)
			end++;
		add_excerpt(&writer, &lines[first], end - first);
	}
	json_close(json, "]");
}
