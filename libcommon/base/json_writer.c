#include "base/json_writer.h"

#include "base/escape.h"

static bool ends_in_value(const struct buffer *json)
{
	uint8_t last = json->size ? json->bytes[json->size - 1] : '\n';

	/* JSON within markup begins after a tag. */
	return last != '{' && last != '[' && last != ':' && last != '\n' && last != '>';
}

struct buffer *json_add_key(struct buffer *json, const char *key)
{
	if (ends_in_value(json))
		buffer_add_byte(json, ',');
	if (key) {
		escape_json(json, key);
		buffer_add_byte(json, ':');
	}
	return json;
}

struct buffer *json_new_line(struct buffer *json)
{
	buffer_add_byte(json_add_key(json, NULL), '\n');
	return json;
}

void json_open(struct buffer *json, const char *key, char bracket)
{
	buffer_add_byte(json_add_key(json, key), (uint8_t)bracket);
}

void json_close(struct buffer *json, const char *brackets)
{
	buffer_add_text(json, brackets);
}

void json_add_text(struct buffer *json, const char *key, const char *text)
{
	escape_json(json_add_key(json, key), text);
}

void json_add_bool(struct buffer *json, const char *key, bool value)
{
	buffer_add_text(json_add_key(json, key), value ? "true" : "false");
}

void json_add_count(struct buffer *json, const char *key, uint64_t count)
{
	buffer_add_digits(json_add_key(json, key), count, 10, 1);
}

void json_add_integer(struct buffer *json, const char *key, int64_t number)
{
	json_add_key(json, key);
	if (number < 0)
		buffer_add_byte(json, '-');
	buffer_add_digits(json, number < 0 ? -(uint64_t)number : (uint64_t)number, 10, 1);
}

void json_add_if_known(struct buffer *json, const char *key, int64_t number, int64_t unknown)
{
	if (number == unknown)
		json_add_text(json, key, NULL);
	else
		json_add_integer(json, key, number);
}

void json_add_format(struct buffer *json, const char *key, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(json_add_key(json, key), format, arguments);
	va_end(arguments);
}

void json_add_array(struct buffer *json, const char *key, const struct buffer *values)
{
	json_open(json, key, '[');
	buffer_add(json, values->bytes, values->size);
	json_close(json, "]");
}
