#include "runtimes/v8/outline.h"

#include "base/buffer.h"
#include "unit/check.h"

/* The size of the name of a method's class, in a script that ends with `count` stray slashes. */
static uint32_t class_name_size(size_t count)
{
	SCOPED(buffer) text = { 0 };
	SCOPED(outline) outline = { 0 };

	buffer_add_text(&text, "class Shop { sell() {} }\n");
	while (count--)
		buffer_add_text(&text, "\\/");
	outline_scan(&outline, cursor_over(text.bytes, text.size));
	return outline_class(&outline, (uint32_t)strlen("class Shop { sell")).size;
}

TEST(a_slash_that_begins_no_pattern_is_passed_over)
{
	CHECK_EQUAL(class_name_size(1000), strlen("Shop"));
}

TEST(a_script_with_too_many_such_slashes_is_given_up)
{
	CHECK_EQUAL(class_name_size(10000), 0);
}
