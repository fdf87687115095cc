/* Command-line options as a table: both parsing and --help come from it. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct option_spec;

/* Stores the value that `text` spells in `field`, or says what is wrong with it. */
typedef struct error *option_parser(const struct option_spec *spec, const char *text, void *field);

struct option_spec {
	const char *name;     /* without its dashes; NULL ends a table */
	char letter;	      /* the short form, or 0 */
	const char *argument; /* its name in --help; NULL if the option takes none */
	option_parser *parse;
	size_t offset; /* of the field, in the command's struct of options */
	const char *help;
	const char *fallback; /* parsed first, and shown as the default */
	uint64_t minimum;     /* for option_count */
	uint64_t maximum;     /* for option_count; 0 is no limit */
};

/* A table of options, and the struct that it fills. */
struct option_group {
	const struct option_spec *specs;
	void *values;
};

struct text_list {
	const char **items; /* malloc'd; the texts are not owned */
	size_t count;
	size_t capacity;
};

struct pattern {
	const char *text; /* NULL if the option was not given */
	regex_t regex;
};

/* The parsers, each with the type of its field. */
option_parser option_flag;     /* bool */
option_parser option_text;     /* const char * */
option_parser option_list;     /* struct text_list; the option may be repeated */
option_parser option_count;    /* uint64_t */
option_parser option_word;     /* const char *: one of the words of `argument` */
option_parser option_percent;  /* double, not negative; "5" and "5%" both give 5 */
option_parser option_duration; /* int64_t nanoseconds, above zero */
option_parser option_choice;   /* an enum: the index of the word in `argument`, as in "cpu|wall" */
option_parser option_pattern;  /* struct pattern; a repeated option is refused */

/* A whole decimal number from `minimum` to `maximum`. */
MUST_CHECK struct error *parse_count(const char *text, uint64_t minimum, uint64_t maximum,
				     uint64_t *count);

/* Seconds, or numbers with the units ns, us, ms, s, m, h and d, as "1m30s". Zero is allowed. */
MUST_CHECK struct error *parse_duration(const char *text, int64_t *nanoseconds);

/* Bytes, or a number with the unit B, KB, MB, GB or TB. As in pprof, 1KB is 1KiB: 1024 bytes. */
MUST_CHECK struct error *parse_size(const char *text, uint64_t *bytes);

/* An unanchored POSIX extended expression. `text` must outlive the pattern. */
MUST_CHECK struct error *pattern_init(struct pattern *pattern, const char *text);
void pattern_deinit(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *text);

void text_list_deinit(struct text_list *list);

/*
 * Applies the defaults and then `argv`, whose operands are left from `*first_operand` on. Options
 * may follow operands unless `stop_at_operand` is set. `groups` ends with an empty one.
 */
MUST_CHECK struct error *options_parse(const struct option_group *groups, int argc, char **argv,
				       bool stop_at_operand, int *first_operand);

/* Frees the lists and patterns that parsing made. */
void options_release(const struct option_group *group);

/* Appends a line of help for each option. */
void options_describe(const struct option_group *groups, struct buffer *help);
