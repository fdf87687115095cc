/*
 * The whole harness for unit tests. A file defines its tests with TEST() and has no main(); they
 * run in the order written and report as TAP. A failed check ends the program.
 */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static struct {
	const char *name;
	void (*run)(void);
	bool is_long;
} tests[128];
static size_t test_count;
static size_t current_test;

#define TEST(test_name) DEFINE_TEST(test_name, false)

/* A test that repeats itself for seconds. The argument --short leaves it out, for an emulator. */
#define LONG_TEST(test_name) DEFINE_TEST(test_name, true)

#define DEFINE_TEST(test_name, test_is_long) \
	static void test_name(void); \
	__attribute__((constructor(1000 + __LINE__))) static void register_##test_name(void) \
	{ \
		tests[test_count].name = #test_name; \
		tests[test_count].is_long = test_is_long; \
		tests[test_count++].run = test_name; \
	} \
	static void test_name(void)

#define FAIL(...) \
	do { \
		printf("not ok %s\n# %s:%d: ", tests[current_test].name, __FILE__, __LINE__); \
		printf(__VA_ARGS__); \
		printf("\n"); \
		fflush(stdout); \
		_Exit(EXIT_FAILURE); \
	} while (0)

#define CHECK(condition) \
	do { \
		if (!(condition)) \
			FAIL("%s is false", #condition); \
	} while (0)

#define CHECK_EQUAL(actual, expected) \
	do { \
		int64_t actual_ = (int64_t)(actual); \
		int64_t expected_ = (int64_t)(expected); \
		if (actual_ != expected_) \
			FAIL("%s is %" PRId64 ", not %" PRId64, #actual, actual_, expected_); \
	} while (0)

#define CHECK_TEXT(actual, expected) \
	do { \
		const char *actual_ = (actual); \
		const char *expected_ = (expected); \
		if (!actual_ || strcmp(actual_, expected_) != 0) \
			FAIL("%s is '%s', not '%s'", #actual, actual_ ? actual_ : "(null)", \
			     expected_); \
	} while (0)

#define CHECK_OK(call) \
	do { \
		struct error *error_ = (call); \
		if (error_) \
			FAIL("%s failed: %s", #call, error_->message); \
	} while (0)

/* `call` must fail, with `part` in its message. */
#define CHECK_ERROR(call, part) \
	do { \
		struct error *error_ = (call); \
		if (!error_ || !strstr(error_->message, part)) \
			FAIL("%s gave '%s', not '%s'", #call, \
			     error_ ? error_->message : "no error", part); \
		error_destroy(error_); \
	} while (0)

int main(int argc, char **argv)
{
	bool is_short = argc > 1 && !strcmp(argv[1], "--short");

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (; current_test < test_count; current_test++) {
		if (is_short && tests[current_test].is_long)
			continue;
		tests[current_test].run();
		printf("ok %s\n", tests[current_test].name);
	}
	return EXIT_SUCCESS;
}
