#include "formats/other_formats.h"

#include "formats/text.h"

#define VIA_PPROF "Convert it, and pipe that in: go tool pprof -proto [PROGRAM] FILE"
#define GO_REMEDY \
	"Fetch it again without debug=1 or debug=2, or convert it: go tool pprof -proto FILE"
#define ICONV_REMEDY "Convert it, and pipe that in: iconv -f UTF-16 -t UTF-8 FILE"
#define SOURCE_REMEDY "Give it the recording that this was made from."

#define BEGINS(bytes) (bytes), sizeof(bytes) - 1

/* A legacy CPU profile begins with the words 0, 3 and 0, of either size and byte order. */
#define ZERO "\0\0\0\0"
#define LEGACY_CPU "a CPU profile in pprof's legacy format, as from gperftools"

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

struct error *refuse_other_format(const struct source *source, struct cursor start)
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
