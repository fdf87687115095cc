/* Locations as the symbolizer's cache and its worker spell them. */
#include "symbols/location_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	SCOPED(location_decoder) decoder = { 0 };
	SCOPED(location_encoder) encoder = { 0 };
	SCOPED(buffer) again = { 0 };
	SCOPED(arena) arena = { 0 };

	for (struct cursor rest = cursor_over(bytes, size); cursor_left(&rest);) {
		struct source_location location = location_decode(&decoder, &rest, &arena);

		/* Encoding reads every text. */
		location_encode(&encoder, &location, &again);
	}
	return 0;
}
