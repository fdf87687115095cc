#include "formats/pprof_prune.h"

#include "base/buffer.h"

/* Some patterns take regcomp() exponential time. These limits admit those that profilers write. */
enum { MAX_PATTERN_SIZE = 4096, MAX_NESTING = 4, MAX_QUANTIFIERS = 64, MAX_NAME_SIZE = 1024 };

enum { DROP, KEEP };

/* Rewrites a pattern of RE2 for POSIX. Returns false if it cannot, or a limit is passed. */
static bool translate(const char *pattern, struct buffer *posix)
{
	int nesting = 0;
	int quantifiers = 0;

	if (strlen(pattern) > MAX_PATTERN_SIZE)
		return false;
	for (const char *next = pattern; *next; next++) {
		if (*next == '\\') {
			if (!*++next || (*next >= '0' && *next <= '9'))
				return false;
			buffer_printf(posix,
				      *next == 'd'	  ? "[0-9]" :
				      strchr("<>", *next) ? "%c" :
							    "\\%c",
				      *next);
			continue;
		}
		bool is_quantifier = strchr("*+?", *next);

		nesting += (*next == '(') - (*next == ')');
		quantifiers += is_quantifier;
		buffer_add_byte(posix, (uint8_t)*next);
		if (!strncmp(next, "(?:", 3))
			next += 2;
		else if (is_quantifier &&
			 next[1] == '?') /* laziness does not change what matches */
			next++;
		if (*next == '{' || nesting > MAX_NESTING || quantifiers > MAX_QUANTIFIERS ||
		    (is_quantifier && next[1] && strchr("*+?", next[1])))
			return false;
	}
	return true;
}

static bool add_pattern(struct pprof_pruner *pruner, const char *pattern)
{
	SCOPED(buffer) posix = { 0 };

	buffer_add_text(&posix, "^(");
	if (!translate(pattern, &posix))
		return false;
	buffer_add_text(&posix, ")$");
	if (regcomp(&pruner->patterns[pruner->pattern_count], buffer_text(&posix),
		    REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	pruner->pattern_count++;
	return true;
}

void pprof_pruner_init(struct pprof_pruner *pruner, const struct importer *importer,
		       const char *drop, const char *keep)
{
	if (!drop || (add_pattern(pruner, drop) && (!keep || add_pattern(pruner, keep))))
		return;
	pprof_pruner_deinit(pruner);
	importer_notice(importer, "its pattern of frames to drop is too complex, so all are kept");
}

void pprof_pruner_deinit(struct pprof_pruner *pruner)
{
	while (pruner->pattern_count > 0)
		regfree(&pruner->patterns[--pruner->pattern_count]);
}

/* The patterns are for names without their parameters. */
static size_t size_before_parameters(const char *name)
{
	for (const char *opening = name; (opening = strchr(opening, '(')); opening++) {
		bool is_call_operator =
			opening - name >= 8 && !strncmp(opening - 8, "operator()", 10);

		if (!is_call_operator && strncmp(opening, "(anonymous namespace)", 21) != 0)
			return (size_t)(opening - name);
	}
	return strlen(name);
}

static bool is_dropped(const struct pprof_pruner *pruner, const char *function)
{
	size_t size = function ? size_before_parameters(function) : 0;

	if (size == 0 || size > MAX_NAME_SIZE)
		return false;
	AUTO_FREE char *name = text_format("%.*s", (int)size, function);

	return regexec(&pruner->patterns[DROP], name, 0, NULL, 0) == 0 &&
	       (pruner->pattern_count <= KEEP ||
		regexec(&pruner->patterns[KEEP], name, 0, NULL, 0) != 0);
}

/* How many of the frame's functions, from the innermost on, are to be left out. */
static uint32_t count_dropped(const struct pprof_pruner *pruner, struct importer *importer,
			      const struct frame *frame)
{
	/* The key is longer than that of a location. */
	union dictionary_value *known = DICTIONARY_AT(&importer->cache, frame->fingerprint, 0);

	if (!known->number) {
		uint32_t count = frame->symbol_count;

		while (count > 0 && !is_dropped(pruner, frame->symbols[count - 1].function))
			count--;
		known->number = count + 1;
	}
	return (uint32_t)known->number - 1;
}

void pprof_prune(const struct pprof_pruner *pruner, struct importer *importer)
{
	bool has_kept_one = false; /* as in pprof, matches at the root do not cut the whole stack */

	for (size_t i = 0; pruner->pattern_count > 0 && i < importer->sample.depth; i++) {
		struct frame draft = *importer->frames[i];
		uint32_t dropped = count_dropped(pruner, importer, &draft);

		if (dropped > 0 && dropped < draft.symbol_count) {
			struct frame rest = draft;

			rest.symbols += dropped;
			rest.symbol_count -= dropped;
			importer->frames[i] = catalog_frame(&importer->catalog, &rest);
		}
		if (dropped > 0 && has_kept_one)
			importer->sample.depth = dropped < draft.symbol_count ? i + 1 : i;
		has_kept_one |= dropped == 0;
	}
}
