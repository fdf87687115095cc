/* The reader of V8's and speedscope's JSON. */
#include <stdint.h>

#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	exercise_input(bytes, size, size % 4 ? FROM_JSON : FROM_AUTO);
	return 0;
}
