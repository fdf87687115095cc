#include "support/exercise.h"

#include <stdlib.h>

#include "profile/profile.h"
#include "stream/ordered.h"
#include "stream/writer.h"
#include "support/digest.h"

void exercise_input(const void *bytes, size_t size, enum input_format format)
{
	AUTO(reader) first = memory_input_open(bytes, size, format);
	AUTO(profile) profile = profile_create(
		PROFILE_COMM | PROFILE_TID | PROFILE_LABELS | PROFILE_STATE | PROFILE_WAITS, NULL);
	AUTO(error) refusal = profile_read(profile, first);

	if (refusal)
		return;
	AUTO(reader) second = ordered_reader_create(memory_input_open(bytes, size, format));
	SCOPED(memory_sink) stream = memory_sink_begin();
	AUTO(stream_writer) writer = stream_writer_create(&stream.sink, STREAM_GATHERED);
	if (stream_write_all(writer, second))
		abort();
	SCOPED(digest) again = digest_reader(
		memory_input_open(stream.bytes.bytes, stream.bytes.size, FROM_STREAM));
	if (again.error || again.partial != profile->partial ||
	    memcmp(&again.totals, &profile->totals, sizeof(again.totals)) != 0)
		abort();
}
