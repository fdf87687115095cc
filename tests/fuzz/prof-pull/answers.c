/* ClickHouse's four answers to a pull, each after its size, followed as far as the stream. */
#include "prof-pull/answers.h"

#include "support/digest.h"
#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct cursor next_answer(struct cursor *input)
{
	return cursor_slice(input, cursor_u16(input));
}

static struct error *pull(struct cursor input, struct sink *sink)
{
	SCOPED(pull_answers) answers = { 0 };

	TRY(pull_answers_read_contexts(&answers, next_answer(&input)));
	TRY(pull_answers_read_sums(&answers, next_answer(&input)));
	TRY(pull_answers_read_stacks(&answers, next_answer(&input)));
	TRY(pull_answers_read_frames(&answers, next_answer(&input)));
	answers.header.timed = cursor_left(&input);
	return pull_answers_write(&answers, sink, &(struct totals){ 0 });
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	SCOPED(memory_sink) stream = memory_sink_begin();
	AUTO(error) error = pull(cursor_over(bytes, size), &stream.sink);

	if (!error)
		exercise_input(stream.bytes.bytes, stream.bytes.size, FROM_STREAM);
	return 0;
}
