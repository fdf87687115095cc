/* The stream reader, on the bytes as they are and with their checksums made right. */
#include <zlib.h>

#include "base/buffer.h"
#include "stream/format.h"
#include "stream/reader.h"
#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Copies one plain segment. Left wrong, the checksums would stop every mutation at the door. */
static void repair_segment(struct cursor *input, struct buffer *output)
{
	const uint8_t *uncopied = input->next;
	uLong checksum = 0;
	uint8_t type = 0;

	cursor_bytes(input, STREAM_MAGIC_SIZE + VERSION_SIZE);
	while (type != RECORD_END && !input->failed) {
		type = cursor_u8(input);
		uint64_t size = cursor_uleb(input);
		if (!cursor_bytes(input, size) || size < CHECKSUM_SIZE ||
		    (type != RECORD_FLUSH && type != RECORD_END))
			continue;
		size_t covered = (size_t)(input->next - uncopied) - CHECKSUM_SIZE;
		checksum = crc32_z(checksum, uncopied, covered);
		buffer_add(output, uncopied, covered);
		buffer_add_fixed(output, checksum, CHECKSUM_SIZE);
		uncopied = input->next;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct cursor input = cursor_over(bytes, size);
	SCOPED(buffer) repaired = { 0 };

	exercise_input(bytes, size, FROM_STREAM);
	while (stream_recognize(input))
		repair_segment(&input, &repaired);
	exercise_input(repaired.bytes, repaired.size, FROM_STREAM);
	return 0;
}
