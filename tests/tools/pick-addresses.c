#include <inttypes.h>

#include "base/cli.h"
#include "base/hash.h"
#include "elf/file.h"
#include "stream/catalog.h"
#include "stream/writer.h"

struct options {
	uint64_t count;
	uint64_t seed;
	const char *section;
	bool stream;
	bool open_ended;
};

#define FIELD(name) offsetof(struct options, name)

static const struct option_spec option_specs[] = {
	{ "count", 0, "N", option_count, FIELD(count), .help = "addresses in each file", "10000" },
	{ "seed", 0, "N", option_count, FIELD(seed), .help = "picks other addresses", "1" },
	{ "section", 0, "NAME", option_text, FIELD(section), .help = "to pick from", ".text" },
	{ "stream", 0, NULL, option_flag, FIELD(stream),
	  .help = "write a stream with a sample at each, and no symbols" },
	{ "open-ended", 0, NULL, option_flag, FIELD(open_ended), .help = "only flush the stream" },
	{ 0 },
};

static const struct command pick_command = {
	.name = "pick-addresses",
	.usage = "[OPTION]... BINARY...",
	.summary = "Print seeded addresses in the code of binaries.",
	.options = option_specs,
	.options_size = sizeof(struct options),
	.output = WRITES_TEXT,
};

static struct error *write_sample(struct stream_writer *writer, const struct elf_file *elf,
				  uint64_t address)
{
	SCOPED(catalog) catalog = { 0 };
	const struct thread thread = { .comm = "picked", .pid = 1, .tid = 1 };
	const struct module module = {
		.path = elf->name,
		.build_id = elf->build_id,
		.build_id_size = elf->build_id_size,
		.file_size = elf->size,
		.file_time = elf->time,
	};
	const struct frame draft = {
		.module = catalog_module(&catalog, &module),
		.address = address,
		.flags = FRAME_HAS_ADDRESS,
	};
	const struct frame *frame = catalog_frame(&catalog, &draft);
	const struct sample sample = {
		catalog_thread(&catalog, &thread), &frame, .depth = 1, .count = 1, .weight = 1,
	};

	return stream_write(writer, &(struct event){ EVENT_SAMPLE, .sample = sample });
}

/* Unlike elf_find_section(), this finds the sections that a debug file has left empty. */
static const struct elf_section *find_code(const struct elf_file *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].size && strcmp(elf->sections[i].name, name) == 0)
			return &elf->sections[i];
	return NULL;
}

static struct error *pick_in(const char *path, const struct options *options, struct output *output,
			     struct stream_writer *writer)
{
	AUTO(elf_file) elf = NULL;

	TRY(elf_file_open(path, &elf));
	const struct elf_section *code = find_code(elf, options->section);

	if (!code)
		return error_create("%s has no section %s", path, options->section);
	for (uint64_t i = 0; i < options->count; i++) {
		uint64_t address = code->address + hash_number(options->seed, i) % code->size;

		if (options->stream)
			TRY(write_sample(writer, elf, address));
		else
			buffer_printf(&output->buffer, "0x%" PRIx64 "\n", address);
	}
	return NULL;
}

static struct error *pick(const struct cli *cli, const struct options *options)
{
	AUTO(stream_writer) writer = stream_writer_create(&cli->output->sink, STREAM_AS_GIVEN);
	const struct header header = { .unit = UNIT_SAMPLES, .period = 1 };
	const struct event flush = { EVENT_FLUSH, .horizon = 1 };
	const struct event end = { .type = EVENT_END };

	if (options->stream)
		TRY(stream_write(writer, &(struct event){ EVENT_BEGIN, .header = &header }));
	for (size_t i = 0; i < cli->inputs.count; i++)
		TRY(pick_in(cli->inputs.paths[i], options, cli->output, writer));
	if (!options->stream)
		return NULL;
	return stream_write(writer, options->open_ended ? &flush : &end);
}

int main(int argc, char **argv)
{
	struct options options;
	struct cli cli = cli_parse(&pick_command, argc, argv, &options);

	return cli_finish(&cli, pick(&cli, &options));
}
