#include <inttypes.h>

#include "printers.h"

void print_record(struct buffer *text, const struct record_view *record)
{
	buffer_printf(text, "%8" PRIu64 " %5zu ", record->offset, record->size);
	if (record->type_name)
		buffer_printf(text, "%-7s %s\n", record->type_name, record->fields);
	else
		buffer_printf(text, "UNKNOWN type=%u\n", record->type);
}
