#include "base/cli.h"
#include "stream/writer.h"
#include "support/synthetic.h"

struct options {
	struct synthetic_options shape;
	bool plain;
};

#define NUMBER(name) #name, 0, "N", option_count, offsetof(struct options, shape.name)
#define FLAG(name) #name, 0, NULL, option_flag, offsetof(struct options, shape.name)

static const struct option_spec option_specs[] = {
	{ NUMBER(seed), .help = "another recording of the same shape; the pids stay", "1" },
	{ NUMBER(samples), .help = "how many samples, one period apart", "1000" },
	{ NUMBER(depth), .help = "frames in each stack; the root is function0", "8", 1,
	  MAX_STACK_DEPTH },
	{ NUMBER(stacks), .help = "distinct stacks", "50", 1 },
	{ NUMBER(functions), .help = "draw from function0 and on; few give recursion", "500", 1 },
	{ NUMBER(threads), .help = "thread0 and on, with tids from 1000", "1", 1, 1000000 },
	{ NUMBER(processes), .help = "that share the threads out, with pids from 1000", "1", 1 },
	{ NUMBER(labels), .help = "label sets: request=r0 and on, parity=even or odd", "0" },
	{ NUMBER(segments), .help = "that share the samples out", "1", 1 },
	{ NUMBER(rate), .help = "samples a second", "1000", 1, 1000000 },
	{ "host", 0, "NAME", option_text, offsetof(struct options, shape.host),
	  .help = "the host's name", "synthetic" },
	{ FLAG(wall), .help = "wall-clock time: all states, and system calls" },
	{ FLAG(mixed),
	  .help = "all depths, all kinds of frame, and cut, stitched, lost and estimated samples" },
	{ FLAG(hostile),
	  .help = "names with markup, quotes, semicolons, line breaks, escapes and bad UTF-8" },
	{ FLAG(unknown), .help = "add skippable records of type 200" },
	{ FLAG(partial), .help = "mark the end as partial" },
	{ "plain", 0, NULL, option_flag, offsetof(struct options, plain),
	  .help = "write no deltas, runs or compression" },
	{ 0 },
};

static const struct command synthesize_command = {
	.name = "synthesize",
	.usage = "[OPTION]...",
	.summary = "Write a made-up, symbolized stream. Equal options give equal samples.",
	.options = option_specs,
	.options_size = sizeof(struct options),
	.output = WRITES_STREAM,
};

int main(int argc, char **argv)
{
	struct options options;
	struct cli cli = cli_parse(&synthesize_command, argc, argv, &options);

	AUTO(reader) reader = synthetic_reader_create(&options.shape);
	AUTO(stream_writer) writer = stream_writer_create(
		&cli.output->sink, options.plain ? STREAM_PLAIN : STREAM_GATHERED);
	return cli_finish(&cli, stream_write_all(writer, reader));
}
