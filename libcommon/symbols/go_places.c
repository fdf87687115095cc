#include "symbols/go_places.h"

struct error *go_places_find(const struct go_table *table, uint64_t address,
			     struct place_list *places)
{
	struct go_inlined_call call = { .call_address = address };
	struct go_function function;

	places->count = 0;
	if (!go_table_find(table, address, &function))
		return NULL;
	do {
		struct source_place place = { 0 };

		go_function_line(table, &function, call.call_address, &place.file, &place.line);
		struct error *error =
			go_function_inlined_call(table, &function, call.call_address, &call);

		if (error) {
			places->count = 0;
			return error;
		}
		place.function = call.name ? call.name : function.name;
		place.start_line = call.name ? call.start_line : function.start_line;
		*PUSH(places) = place;
	} while (call.name && places->count < MAX_PLACES);
	return NULL;
}
