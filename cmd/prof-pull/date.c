#include "date.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/options.h"

#define DIGITS "0123456789"

/* Before 2106, where a DateTime ends. */
#define LATEST_SECOND INT64_C(4291747199)

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

/* Steps over `word`, in either case, if the text begins with it. */
static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

/* Steps over the first of `formats`, which end with NULL, that matches, and sets its fields. */
static bool take_fields(const char **text, const char *const *formats, struct tm *fields)
{
	for (; *formats; formats++) {
		struct tm trial = *fields;
		const char *rest = strptime(*text, *formats, &trial);

		if (rest && !isdigit((unsigned char)*rest)) {
			*fields = trial;
			*text = rest;
			return true;
		}
	}
	return false;
}

/* "90m", "1h30m" or "2d ago". A bare number is refused, since it could as well be a date. */
static bool read_age(const char *text, int64_t now, int64_t *result)
{
	*result = now;
	do {
		size_t digits = strspn(text, DIGITS ".");
		size_t size = digits + strspn(text + digits, "nusmhd");
		AUTO_FREE char *term = text_format("%.*s", (int)size, text);
		int64_t duration = 0;
		AUTO(error) error = parse_duration(term, &duration);

		if (error || size == digits)
			return false;
		*result = duration < *result ? *result - duration : 0;
		text = skip_spaces(text + size);
	} while (isdigit((unsigned char)*text));
	take_word(&text, "ago");
	return !*skip_spaces(text);
}

static bool take_day(const char **text, struct tm *fields)
{
	static const char *const extended[] = { "%Y-%m-%d", NULL };
	static const char *const basic[] = { "%Y%m%d", NULL };

	if (take_word(text, "today"))
		return true;
	if (take_word(text, "yesterday")) {
		fields->tm_mday--;
		return true;
	}
	if (!take_fields(text, strspn(*text, DIGITS) == strlen("YYYYMMDD") ? basic : extended,
			 fields))
		return false;

	/* strptime() takes 30 February, which timegm() moves into March. */
	struct tm normal = *fields;
	timegm(&normal);
	if (normal.tm_mday != fields->tm_mday)
		fields->tm_year = 0;
	return true;
}

static bool take_clock(const char **text, bool allow_basic, struct tm *fields, int64_t *fraction)
{
	static const char *const extended[] = { "%H:%M:%S", "%H:%M", NULL };
	static const char *const basic[] = { "%H%M%S", "%H%M", "%H", NULL };
	size_t digits = strspn(*text, DIGITS);
	bool is_basic = allow_basic && (*text)[digits] != ':' && digits % 2 == 0;

	if (!take_fields(text, is_basic ? basic : extended, fields))
		return false;
	if (**text == '.' || **text == ',')
		for (int64_t scale = SECOND / 10; isdigit((unsigned char)*++*text); scale /= 10)
			*fraction += (**text - '0') * scale;
	return true;
}

static bool read_calendar(const char *text, int64_t now, int64_t *seconds, int64_t *fraction)
{
	static const char *const zones[] = { "%z", NULL };
	struct tm fields;

	localtime_r(&(time_t){ now / SECOND }, &fields);
	fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
	fields.tm_gmtoff = 0;
	fields.tm_isdst = -1;
	bool has_day = take_day(&text, &fields);
	bool has_separator = has_day && take_word(&text, "T");
	text = skip_spaces(text);
	if (!take_clock(&text, has_separator, &fields, fraction) && (has_separator || !has_day))
		return false;

	text = skip_spaces(text);
	bool has_zone = take_word(&text, "UTC") || take_word(&text, "Z") ||
			take_fields(&text, zones, &fields);
	int64_t offset = fields.tm_gmtoff;
	*seconds = has_zone ? timegm(&fields) - offset : mktime(&fields);
	return !*skip_spaces(text);
}

struct error *date_parse(const char *text, int64_t now, int64_t *result)
{
	const char *start = skip_spaces(text);
	int64_t seconds = 0;
	int64_t fraction = 0;
	uint64_t epoch;

	if (!strcasecmp(start, "now")) {
		*result = now;
		return NULL;
	}
	if (*start == '@') {
		TRY(parse_count(start + 1, 0, LATEST_SECOND, &epoch));
		*result = (int64_t)epoch * SECOND;
		return NULL;
	}
	if (read_age(start, now, result))
		return NULL;
	if (!read_calendar(start, now, &seconds, &fraction))
		return error_create("'%s' is not a time such as 2h, 14:00, 2026-03-01 14:00 or "
				    "2026-03-01T14:00:00Z",
				    text);
	if (seconds < 0 || seconds > LATEST_SECOND)
		return error_create("'%s' is no date in the years 1970 to 2105", text);
	*result = seconds * SECOND + fraction;
	return NULL;
}
