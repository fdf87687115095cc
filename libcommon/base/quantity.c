#include "base/quantity.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/units.h"

/* Multiples of a unit, smallest first. The last has no name. */
struct multiple {
	double size;
	const char *name;
};

static const struct multiple times[] = {
	{ 1, "ns" }, { 1e3, "us" }, { 1e6, "ms" }, { 1e9, "s" }, { 0, NULL },
};

static const struct multiple sizes[] = {
	{ 1, "B" },	   { 0x1p10, "KiB" }, { 0x1p20, "MiB" },
	{ 0x1p30, "GiB" }, { 0x1p40, "TiB" }, { 0, NULL },
};

static const struct multiple large_numbers[] = {
	{ 1e6, "M" }, { 1e9, "G" }, { 1e12, "T" }, { 0, NULL }
};

void quantity_add_count(struct buffer *text, uint64_t count)
{
	uint64_t group = 1;

	while (count / group >= 1000)
		group *= 1000;
	buffer_printf(text, "%" PRIu64, count / group);
	while (group /= 1000)
		buffer_printf(text, ",%03" PRIu64, count / group % 1000);
}

void quantity_add_counted(struct buffer *text, uint64_t count, const char *noun)
{
	quantity_add_count(text, count);
	buffer_printf(text, " %s%s", noun, count == 1 ? "" : "s");
}

/* Three significant digits, or all that stand before the point. */
static void add_rounded(struct buffer *text, double value)
{
	if (value < 99.95)
		buffer_printf(text, "%.*f", value < 9.995 ? 2 : 1, value);
	else
		quantity_add_count(text, (uint64_t)fmin(round(value), 0x1p63));
}

static void add_unscaled(struct buffer *text, double value)
{
	if (fmod(value, 1) > 0)
		add_rounded(text, value);
	else
		quantity_add_count(text, (uint64_t)value);
}

static void add_scaled(struct buffer *text, double value, const struct multiple *multiple)
{
	while (multiple[1].name && value / multiple->size >= 999.5)
		multiple++;
	if (multiple->size > 1)
		add_rounded(text, value / multiple->size);
	else
		add_unscaled(text, value);
	buffer_printf(text, " %s", multiple->name);
}

static const char *singular(const char *unit)
{
	static const char *const words[][2] = {
		{ UNIT_SAMPLES, "sample" },
		{ UNIT_CYCLES, "cycle" },
		{ UNIT_INSTRUCTIONS, "instruction" },
		{ UNIT_FAULTS, "fault" },
		{ UNIT_SWITCHES, "switch" },
		{ UNIT_MISSES, "miss" },
		{ UNIT_EVENTS, "event" },
	};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (!strcmp(unit, words[i][0]))
			return words[i][1];
	return unit;
}

void quantity_add_weight(struct buffer *text, double weight, const char *unit)
{
	if (weight < 0)
		buffer_add_byte(text, '-');
	weight = fabs(weight);
	if (!strcmp(unit, UNIT_NANOSECONDS)) {
		add_scaled(text, weight, times);
	} else if (!strcmp(unit, UNIT_BYTES)) {
		add_scaled(text, weight, sizes);
	} else {
		if (weight < 1e7)
			add_unscaled(text, weight);
		else
			add_scaled(text, weight, large_numbers);
		buffer_add_byte(text, ' ');
		escape_printable(text, weight == 1 ? singular(unit) : unit);
	}
}

void quantity_add_share(struct buffer *text, double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;

	if (percent > 0 && percent < 0.05)
		buffer_add_text(text, "<0.1%");
	else
		buffer_printf(text, "%.1f%%", percent);
}

void quantity_add_date(struct buffer *text, int64_t nanoseconds)
{
	time_t seconds = nanoseconds / SECOND;
	struct tm fields;
	char date[64];

	if (localtime_r(&seconds, &fields) && strftime(date, sizeof(date), "%F %T %Z", &fields))
		buffer_add_text(text, date);
}
