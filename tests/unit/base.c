#include "base/arena.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/escape.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/table.h"
#include "check.h"

TEST(uleb_survives_the_round_trip_at_every_width)
{
	for (unsigned bits = 0; bits < 64; bits++) {
		SCOPED(buffer) buffer = { 0 };
		uint64_t value = UINT64_MAX >> bits;

		buffer_add_uleb(&buffer, value);
		struct cursor cursor = cursor_over(buffer.bytes, buffer.size);
		CHECK_EQUAL(cursor_uleb(&cursor), value);
		CHECK(!cursor.failed && cursor_left(&cursor) == 0);
	}
}

TEST(uleb_refuses_more_than_64_bits)
{
	struct cursor cursor = cursor_over("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", 10);

	CHECK_EQUAL(cursor_uleb(&cursor), 0);
	CHECK(cursor.failed);
}

TEST(sleb_extends_the_sign)
{
	struct cursor cursor = cursor_over("\x7e\xff\x00\x80\x7f", 5);

	CHECK_EQUAL(cursor_sleb(&cursor), -2);
	CHECK_EQUAL(cursor_sleb(&cursor), 127);
	CHECK_EQUAL(cursor_sleb(&cursor), -128);
}

TEST(a_failed_cursor_stays_failed)
{
	struct cursor cursor = cursor_over("abc", 3);

	CHECK_EQUAL(cursor_u32(&cursor), 0);
	cursor_seek(&cursor, 0);
	CHECK_EQUAL(cursor_u8(&cursor), 0);
	CHECK(cursor_slice(&cursor, 0).failed);
}

TEST(a_string_needs_its_terminator)
{
	struct cursor cursor = cursor_over("ab\0cd", 5);

	CHECK_TEXT(cursor_string(&cursor), "ab");
	CHECK_TEXT(cursor_string(&cursor), "");
	CHECK(cursor.failed);
}

TEST(a_table_agrees_with_an_array_under_random_changes)
{
	enum { KEYS = 500 };
	SCOPED(table) table = { 0 };
	uint64_t expected[KEYS] = { 0 };
	size_t present = 0;

	for (uint64_t step = 1; step < 100000; step++) {
		uint64_t random = hash_number(0, step);
		uint64_t key = random % KEYS;

		CHECK_EQUAL(table_get_number(&table, key), expected[key]);
		expected[key] = random >> 63 ? step : 0;
		if (expected[key])
			table_put_number(&table, key, step);
		else
			table_remove(&table, key);
	}
	for (size_t key = 0; key < KEYS; key++)
		present += expected[key] != 0;
	CHECK_EQUAL(table.count, present);
	TABLE_FOR_EACH(entry, &table) {
		CHECK_EQUAL(entry->number, expected[entry->key]);
		present--;
	}
	CHECK_EQUAL(present, 0);
}

TEST(an_arena_keeps_what_it_was_given_as_it_grows)
{
	SCOPED(arena) arena = { 0 };
	const char *first = arena_copy_text(&arena, "first of all", 5);

	for (size_t size = 1; size < 1000000; size *= 3) {
		uint8_t *bytes = arena_allocate(&arena, size, 1);

		CHECK((uintptr_t)bytes % 8 == 0 && bytes[size - 1] == 0);
		memset(bytes, 0xff, size);
	}
	CHECK_TEXT(first, "first");
}

static void check_escape(void (*escape)(struct buffer *, const char *), const char *text,
			 const char *expected)
{
	SCOPED(buffer) buffer = { 0 };

	escape(&buffer, text);
	CHECK_TEXT(buffer_text(&buffer), expected);
}

TEST(printable_text_spells_out_controls_and_stray_bytes)
{
	check_escape(escape_printable, "a\n\x1b[2J<é>", "a\\x0a\\x1b[2J<é>");
	check_escape(escape_printable, "\xc2\x9b", "\\xc2\\x9b");
	check_escape(escape_printable, "\xc0\x80 \xed\xa0\x80 \xe2\x82",
		     "\\xc0\\x80 \\xed\\xa0\\x80 \\xe2\\x82");
}

TEST(markup_and_json_hold_no_tags)
{
	check_escape(escape_markup, "<a b='\"'>&\x01", "&lt;a b=&#39;&quot;&#39;&gt;&amp;\\x01");
	check_escape(escape_json, "</script>\"\\\n\xff",
		     "\"\\u003c/script\\u003e\\\"\\\\\\u000a\\\\xff\"");
	check_escape(escape_json, NULL, "null");
}

TEST(durations_take_units)
{
	int64_t duration;

	CHECK_OK(parse_duration("10", &duration));
	CHECK_EQUAL(duration, 10 * SECOND);
	CHECK_OK(parse_duration("500ms", &duration));
	CHECK_EQUAL(duration, 500 * MILLISECOND);
	CHECK_OK(parse_duration("1.5m", &duration));
	CHECK_EQUAL(duration, 90 * SECOND);
	CHECK_OK(parse_duration("1h1m30.5s", &duration));
	CHECK_EQUAL(duration, 3690500 * MILLISECOND);
	CHECK_ERROR(parse_duration("1m30", &duration), "not a duration");
	CHECK_ERROR(parse_duration("", &duration), "not a duration");
	CHECK_ERROR(parse_duration("-1", &duration), "not a duration");
	CHECK_ERROR(parse_duration("1e3", &duration), "not a duration");
	CHECK_ERROR(parse_duration("5 years", &duration), "not a duration");
	CHECK_ERROR(parse_duration("9999999999d", &duration), "too long");
}

TEST(counts_are_whole_and_in_range)
{
	uint64_t count;

	CHECK_OK(parse_count("99", 1, 100, &count));
	CHECK_EQUAL(count, 99);
	CHECK_ERROR(parse_count("-1", 0, UINT64_MAX, &count), "not a whole number");
	CHECK_ERROR(parse_count("9x", 0, 100, &count), "not a whole number");
	CHECK_ERROR(parse_count("0", 1, 100, &count), "below the minimum");
	CHECK_ERROR(parse_count("18446744073709551616", 0, UINT64_MAX, &count),
		    "above the maximum");
}
