/* The values that options take. options.c walks the command line. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/options.h"

/* Reads the plain decimal number that `text` begins with. Returns the rest, or NULL. */
static const char *read_decimal(const char *text, double *number)
{
	size_t length = strspn(text, "0123456789.");
	char *end;

	*number = strtod(text, &end);
	return length > 0 && end == text + length && *number < 1e300 ? end : NULL;
}

struct error *parse_count(const char *text, uint64_t minimum, uint64_t maximum, uint64_t *count)
{
	char *end;

	errno = 0;
	uint64_t value = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)text[0]) || *end)
		return error_create("'%s' is not a whole number", text);
	if (value < minimum)
		return error_create("%s is below the minimum of %" PRIu64, text, minimum);
	if (errno == ERANGE || value > maximum)
		return error_create("%s is above the maximum of %" PRIu64, text, maximum);
	*count = value;
	return NULL;
}

/* The size of the unit that `length` bytes name, or 0. */
static int64_t unit_size(const char *name, size_t length)
{
	static const struct {
		const char *name;
		int64_t size;
	} units[] = {
		{ "ns", 1 },
		{ "us", MICROSECOND },
		{ "ms", MILLISECOND },
		{ "s", SECOND },
		{ "m", 60 * SECOND },
		{ "h", 3600 * SECOND },
		{ "d", 86400 * SECOND },
	};

	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (strlen(units[i].name) == length && !strncmp(name, units[i].name, length))
			return units[i].size;
	return 0;
}

struct error *parse_duration(const char *text, int64_t *nanoseconds)
{
	const char *rest = text;
	double sum = 0.5;

	do {
		double number = 0;
		const char *unit = read_decimal(rest, &number);
		size_t length = unit ? strcspn(unit, "0123456789.") : 0;
		int64_t size =
			unit && rest == text && !*unit ? SECOND : unit_size(unit ?: "", length);

		if (!unit || !size)
			return error_create("'%s' is not a duration such as 10, 500ms or 1m30s",
					    text);
		sum += number * (double)size;
		rest = unit + length;
	} while (*rest);
	if (sum > (double)(INT64_MAX / 2))
		return error_create("'%s' is too long", text);
	*nanoseconds = (int64_t)sum;
	return NULL;
}

struct error *parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "KMGT";
	double number = 0;
	const char *unit = read_decimal(text, &number);
	const char *prefix = unit && *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

	if (prefix) {
		number *= (double)(UINT64_C(1024) << 10 * (prefix - prefixes));
		unit += 1 + (unit[1] == 'i');
	}
	if (!unit || (*unit && strcasecmp(unit, "B") != 0))
		return error_create("'%s' is not a size such as 4096, 512KB or 1.5GB", text);
	if (number > (double)(INT64_MAX / 2))
		return error_create("'%s' is too large", text);
	*bytes = (uint64_t)number;
	return NULL;
}

struct error *pattern_init(struct pattern *pattern, const char *text)
{
	char reason[128];
	int status = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);

	pattern->text = status == 0 ? text : NULL;
	if (status == 0)
		return NULL;
	regerror(status, &pattern->regex, reason, sizeof(reason));
	return error_create("'%s' is not a regular expression: %s", text, reason);
}

void pattern_deinit(struct pattern *pattern)
{
	if (pattern->text)
		regfree(&pattern->regex);
	pattern->text = NULL;
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
	return regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}

void text_list_deinit(struct text_list *list)
{
	free(list->items);
	*list = (struct text_list){ 0 };
}

struct error *option_flag(UNUSED const struct option_spec *spec, UNUSED const char *text,
			  void *field)
{
	*(bool *)field = true;
	return NULL;
}

struct error *option_text(UNUSED const struct option_spec *spec, const char *text, void *field)
{
	*(const char **)field = text;
	return NULL;
}

struct error *option_list(UNUSED const struct option_spec *spec, const char *text, void *field)
{
	struct text_list *list = field;

	*PUSH(list) = text;
	return NULL;
}

struct error *option_count(const struct option_spec *spec, const char *text, void *field)
{
	return parse_count(text, spec->minimum, spec->maximum ? spec->maximum : UINT64_MAX, field);
}

struct error *option_word(const struct option_spec *spec, const char *text, void *field)
{
	int index;

	TRY(option_choice(spec, text, &index));
	return option_text(spec, text, field);
}

struct error *option_percent(UNUSED const struct option_spec *spec, const char *text, void *field)
{
	const char *rest = read_decimal(text, field);

	if (rest && (!*rest || !strcmp(rest, "%")))
		return NULL;
	return error_create("'%s' is not a percentage such as 5 or 2.5%%", text);
}

struct error *option_duration(UNUSED const struct option_spec *spec, const char *text, void *field)
{
	int64_t *nanoseconds = field;

	TRY(parse_duration(text, nanoseconds));
	return *nanoseconds > 0 ? NULL : error_create("the duration must be above zero");
}

struct error *option_choice(const struct option_spec *spec, const char *text, void *field)
{
	const char *word = spec->argument;

	for (int index = 0; *word; index++) {
		size_t length = strcspn(word, "|");

		if (strlen(text) == length && !strncmp(text, word, length)) {
			*(int *)field = index;
			return NULL;
		}
		word += length + (word[length] == '|');
	}
	return error_create("'%s' is not one of %s", text, spec->argument);
}

struct error *option_pattern(UNUSED const struct option_spec *spec, const char *text, void *field)
{
	struct pattern *pattern = field;

	if (pattern->text)
		return error_create("given twice; join the expressions with |");
	return pattern_init(pattern, text);
}
