#include "profile/title.h"

#include "base/escape.h"

#define WHITE_SPACE " \t\n\v\f\r"

void title_add(struct buffer *text, const char *title)
{
	SCOPED(buffer) line = { 0 };

	while (*(title += strspn(title, WHITE_SPACE))) {
		size_t size = strcspn(title, WHITE_SPACE);

		if (line.size > 0)
			buffer_add_byte(&line, ' ');
		buffer_add(&line, title, size);
		title += size;
	}
	escape_printable(text, buffer_text(&line));
}

void title_cut(struct buffer *text, size_t start, size_t size)
{
	if (text->size - start <= size)
		return;
	text->size = start + character_start(buffer_text(text) + start, size);
	buffer_add_text(text, "...");
}
