/* The reader of folded stacks, and what tells the formats apart. */
#include <stdint.h>

#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	exercise_input(bytes, size, size % 4 ? FROM_FOLDED : FROM_AUTO);
	return 0;
}
