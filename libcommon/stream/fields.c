#include "stream/fields.h"

#include <inttypes.h>

#include "base/escape.h"
#include "stream/model.h"

void field_reject(struct fields *fields, const char *name)
{
	if (!fields->bad_field)
		fields->bad_field = name;
	cursor_fail(&fields->cursor);
}

void field_describe(struct fields *fields, const char *name, const char *format, ...)
{
	va_list arguments;

	if (!fields->description)
		return;
	buffer_printf(fields->description, "%s%s=", fields->description->size ? " " : "", name);
	va_start(arguments, format);
	buffer_vprintf(fields->description, format, arguments);
	va_end(arguments);
}

void field_ids(struct fields *fields, const char *name, size_t count, uint32_t *ids, size_t length)
{
	struct cursor cursor = fields->cursor; /* a copy can stay in registers */
	size_t done = 0;

	for (; done < length && !fields->description; done++) {
		uint64_t id = cursor_uleb(&cursor);

		if (id == 0 || id > count)
			break;
		ids[done] = (uint32_t)id;
		fields->cursor.next = cursor.next;
	}
	for (; done < length; done++)
		ids[done] = field_id(fields, name, count);
}

uint64_t field_address(struct fields *fields, const char *name)
{
	uint64_t address = field_take(fields, name, UINT64_MAX);

	field_describe(fields, name, "0x%" PRIx64, address);
	return address;
}

uint64_t field_recording_id(struct fields *fields)
{
	uint64_t id = cursor_fixed(&fields->cursor, RECORDING_ID_SIZE);

	if (fields->cursor.failed)
		field_reject(fields, "recording");
	field_describe(fields, "recording", "%016" PRIx64, id);
	return id;
}

int32_t field_task_id(struct fields *fields, const char *name)
{
	int64_t id = field_sint(fields, name, INT32_MAX);

	if (id < UNKNOWN_ID)
		field_reject(fields, name);
	return (int32_t)id;
}

struct cursor field_bytes(struct fields *fields, const char *name, size_t maximum)
{
	struct cursor bytes = cursor_slice(&fields->cursor, field_take(fields, name, maximum));

	if (bytes.failed)
		field_reject(fields, name);
	field_describe(fields, name, "%s", "");
	if (fields->description)
		buffer_add_hex(fields->description, bytes.next, cursor_left(&bytes));
	return bytes;
}

struct cursor field_text(struct fields *fields, const char *name, size_t size)
{
	struct cursor text = cursor_slice(&fields->cursor, size);

	if (text.failed || size > MAX_TEXT_SIZE || memchr(text.next, '\0', size)) {
		field_reject(fields, name);
		return cursor_over(NULL, 0);
	}
	if (fields->description) {
		SCOPED(buffer) copy = { 0 };

		buffer_add(&copy, text.next, size);
		field_describe(fields, name, "%s", "");
		escape_json(fields->description, buffer_text(&copy));
	}
	return text;
}

struct error *fields_finish(const struct fields *fields)
{
	if (fields->bad_field)
		return error_create("its field '%s' is missing or out of range", fields->bad_field);
	if (cursor_left(&fields->cursor) > 0)
		return error_create("%zu bytes follow its last field",
				    cursor_left(&fields->cursor));
	return NULL;
}
