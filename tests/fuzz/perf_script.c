/* The reader of perf script text, and what tells the formats apart. */
#include <stdint.h>

#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	exercise_input(bytes, size, size % 4 ? FROM_PERF : FROM_AUTO);
	return 0;
}
