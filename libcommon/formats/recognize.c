#include "formats/recognize.h"

#include <errno.h>

#include "formats/json.h"
#include "formats/perf_line.h"
#include "formats/protobuf.h"
#include "stream/format.h"
#include "stream/model.h"

/* Enough for the header that perf prints on a large machine. */
enum { LOOK_AHEAD = 1 << 20, BINARY_LOOK_AHEAD = 4096, LAST_PPROF_FIELD = 31 };

#define FORMATS_REMEDY \
	"Give it a stream, folded stacks, the text of perf script, or a profile of pprof, V8 or " \
	"speedscope."
#define VIA_PPROF "Convert it, and pipe that in: go tool pprof -proto [PROGRAM] FILE"
#define GO_REMEDY \
	"Fetch it again without debug=1 or debug=2, or convert it: go tool pprof -proto FILE"
#define ICONV_REMEDY "Convert it, and pipe that in: iconv -f UTF-16 -t UTF-8 FILE"
#define SOURCE_REMEDY "Give it the recording that this was made from."

#define BEGINS(bytes) (bytes), sizeof(bytes) - 1

/* A legacy CPU profile begins with the words 0, 3 and 0, of either size and byte order. */
#define ZERO "\0\0\0\0"
#define LEGACY_CPU "a CPU profile in pprof's legacy format, as from gperftools"

/* Files that are easily taken for profiles that we read. */
static const struct other_format {
	const char *start;
	size_t size;
	const char *name;
	const char *remedy;
} other_formats[] = {
	{ BEGINS("\xff\xfe"), "UTF-16 text", ICONV_REMEDY },
	{ BEGINS("\xfe\xff"), "UTF-16 text", ICONV_REMEDY },
	{ BEGINS(ZERO ZERO "\3\0\0\0" ZERO ZERO), LEGACY_CPU, VIA_PPROF },
	{ BEGINS(ZERO ZERO ZERO "\0\0\0\3" ZERO), LEGACY_CPU, VIA_PPROF },
	{ BEGINS(ZERO "\3\0\0\0" ZERO), LEGACY_CPU, VIA_PPROF },
	{ BEGINS(ZERO "\0\0\0\3" ZERO), LEGACY_CPU, VIA_PPROF },
	{ BEGINS("heap profile: "), "a heap profile in pprof's legacy text format", VIA_PPROF },
	{ BEGINS("heap_v2/"), "a heap profile of jemalloc",
	  "Convert it, and pipe that in: jeprof --collapsed PROGRAM FILE" },
	{ BEGINS("--- heap"), "a heap profile in pprof's legacy text format", VIA_PPROF },
	{ BEGINS("--- contention"), "a contention profile in pprof's legacy text format",
	  VIA_PPROF },
	{ BEGINS("--- mutex"), "a mutex profile in pprof's legacy text format", VIA_PPROF },
	{ BEGINS("--- threadz"), "a thread profile in pprof's legacy text format", VIA_PPROF },
	{ BEGINS("--- symbol"), "a profile in pprof's legacy text format", VIA_PPROF },
	{ BEGINS("PeriodType: "), "the text of pprof -raw", SOURCE_REMEDY },
	{ BEGINS("# callgrind format"), "a callgrind profile", "Open it with KCachegrind." },
	{ BEGINS("FLR\0"), "a Java Flight Recorder file",
	  "Convert it to folded stacks or pprof, as with async-profiler's jfrconv." },
	{ BEGINS("gmon\1\0"), "a profile of gprof", "Read it with gprof." },
	{ BEGINS("```"), "text in a code fence of Markdown",
	  "Remove the lines that begin with ```." },
	{ BEGINS("// "), "source code, or JSON with comments", "Remove the comments." },
	{ BEGINS("<?xml"), "SVG or other XML", SOURCE_REMEDY },
	{ BEGINS("<svg"), "SVG", SOURCE_REMEDY },
	{ BEGINS("<!DOCTYPE"), "HTML", SOURCE_REMEDY },
	{ BEGINS("<!doctype"), "HTML", SOURCE_REMEDY },
	{ BEGINS("\3757zXZ\0"), "compressed with xz", "Pipe it in: xz -dc FILE" },
	{ BEGINS("BZh91AY"), "compressed with bzip2", "Pipe it in: bzip2 -dc FILE" },
	{ BEGINS("PK\3\4"), "a zip archive", "Unpack it first." },
	{ BEGINS("\177ELF"), "a program or a library, not a profile",
	  "To profile a program, put -- before it: prof-report -- PROGRAM" },
};

/* "goroutine profile: total 4", for any name of a profile, would pass for a folded stack. */
static bool is_go_count_profile(struct cursor line)
{
	text_take_word(&line);
	return text_take_prefix(&line, "profile: total ") && text_consists_of(line, "0123456789");
}

/* "goroutine 1 [running]:" */
static bool is_go_stack_dump(struct cursor line)
{
	return text_begins(line, "goroutine ") && text_ends(line, "]:");
}

static bool is_go_trace(struct cursor start)
{
	return text_take_prefix(&start, "go 1.") && text_take_word(&start).next &&
	       text_begins(start, "trace");
}

static struct error *refuse(const char *name, const char *remedy)
{
	return error_advise(error_create("this is %s", name), "%s", remedy);
}

/* An error that names the format, if the source starts as one that we do not read. */
static struct error *refuse_other_format(const struct source *source, struct cursor start)
{
	struct cursor text = start;

	if (text_begins(start, "PERFILE2") || text_begins(start, "2ELIFREP"))
		return error_advise(
			error_create("this is perf's own binary format"),
			"Convert it, and pipe that in: prof-import %s (or: perf script -i %s)",
			source_path(source), source_path(source));
	text_take_prefix(&text, BYTE_ORDER_MARK);
	text_trim(&text);
	for (size_t i = 0; i < COUNT_OF(other_formats); i++) {
		const struct other_format *format = &other_formats[i];

		if (cursor_left(&text) >= format->size &&
		    !memcmp(text.next, format->start, format->size))
			return refuse(format->name, format->remedy);
	}
	struct cursor line = text_take_line(&text);
	if (is_go_count_profile(line) || is_go_stack_dump(line))
		return refuse("one of Go's text dumps", GO_REMEDY);
	if (is_go_trace(start))
		return refuse("an execution trace of Go",
			      "Convert it, and pipe that in: go tool trace -pprof=sched FILE");
	return NULL;
}

struct error *input_is_empty(void)
{
	struct error *error = error_create("the input is empty");

	error->code = ENODATA;
	return error_advise(error, "Check that the command that was to write it succeeded.");
}

/* Text has no bytes as low as the tags and lengths of a profile. */
static bool has_binary_bytes(struct cursor start)
{
	while (cursor_left(&start) > 0)
		if (cursor_u8(&start) < '\t')
			return true;
	return false;
}

/* pprof has no magic number, but its first few fields must make sense. */
static bool begins_as_pprof(struct cursor window)
{
	struct protobuf_field field;

	for (int i = 0; i < 3; i++) {
		if (!protobuf_next(&window, &field) || field.number > LAST_PPROF_FIELD)
			return false;
		if (field.type != WIRE_BYTES &&
		    (field.type != WIRE_VARINT || field.number <= PPROF_STRING))
			return false;
	}
	return true;
}

/* The next line that is not blank, a comment or one of perf's own records, or empty text. */
static struct cursor take_content(struct cursor *text)
{
	while (!text_is_empty(*text)) {
		struct cursor line = text_take_line(text);

		if (!text_is_empty(line) && !text_begins(line, "#") &&
		    !text_begins(line, "PERF_RECORD_"))
			return line;
	}
	return *text;
}

static bool ends_in_count(struct cursor line)
{
	return text_consists_of(text_take_last_word(&line), "0123456789.eE+-");
}

/* " 5" is no frame: it is how other tools write samples that have no stack. */
static bool is_frame_line(struct cursor line)
{
	struct cursor text = line;
	uint64_t address;

	if (!text_take_hex(&text, &address))
		return false;
	return text_begins(line, "\t") ? !ends_in_count(text) :
					 text_begins(line, " ") && !ends_in_count(line);
}

static bool has_address_column(struct cursor line)
{
	struct cursor frame = perf_take_frame_column(&line);

	text_take_word(&frame);
	return !text_is_empty(frame) && !text_consists_of(frame, "0123456789") &&
	       !memchr(line.next, ';', cursor_left(&line));
}

/* What is not plainly perf's is left to the reader of folded stacks, which names the bad line. */
static enum input_format recognize_text(struct cursor text)
{
	struct cursor first = take_content(&text);
	struct cursor second = take_content(&text);
	struct perf_event_line line;

	if (text_is_empty(first) || is_frame_line(first) || is_frame_line(second))
		return FROM_PERF;
	if (!perf_parse_event_line(first, &line))
		return FROM_FOLDED;
	if (ends_in_count(first))
		return (line.has_time && line.tid != UNKNOWN_ID) || has_address_column(first) ?
			       FROM_PERF :
			       FROM_FOLDED;
	return FROM_PERF;
}

static struct error *refuse_binary(void)
{
	return error_advise(
		error_create(
			"not a profile: binary data of an unknown kind, or damaged at offset 0"),
		FORMATS_REMEDY);
}

struct error *format_recognize(struct source *source, enum input_format *format)
{
	struct cursor window;

	*format = FROM_STREAM;
	TRY(source_peek(source, STREAM_MAGIC_SIZE, &window));
	if (stream_recognize(window) || (text_is_empty(window) && source_is_cut(source)))
		return NULL;
	TRY(source_peek(source, LOOK_AHEAD, &window));
	TRY(refuse_other_format(source, window));
	*format = FROM_JSON;
	if (json_recognize(window))
		return NULL;
	size_t size = cursor_left(&window);
	if (has_binary_bytes(cursor_over(window.next, MIN(size, BINARY_LOOK_AHEAD)))) {
		*format = FROM_PPROF;
		return begins_as_pprof(window) ? NULL : refuse_binary();
	}
	*format = recognize_text(window);
	text_take_prefix(&window, BYTE_ORDER_MARK);
	text_trim(&window);
	return text_is_empty(window) && size < LOOK_AHEAD ? input_is_empty() : NULL;
}
