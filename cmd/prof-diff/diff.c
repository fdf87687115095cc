#include "diff.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cli.h"
#include "gate/budget.h"
#include "gate/gate.h"

static result_writer *const writers[] = {
	[FORMAT_TEXT] = write_text,
	[FORMAT_MARKDOWN] = write_markdown,
	[FORMAT_JSON] = write_json,
	[FORMAT_JUNIT] = write_junit,
};

/* `inputs` gives --from and --event. */
static struct error *read_run(struct gate *gate, const struct inputs *inputs, enum side side,
			      const char *path)
{
	AUTO_FREE char *operand = text_copy(path);
	struct inputs one = *inputs;

	one.paths = &operand;
	one.count = 1;
	struct error *error = gate_read_run(gate, side, &one);
	error_destroy(one.partial);
	return error;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct error *read_folder(struct gate *gate, const struct inputs *inputs, enum side side,
				 const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort);
	struct error *error = count < 0 ? error_system(errno, "cannot read %s", folder) : NULL;
	bool has_files = false;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = text_format("%s/%s", folder, entries[i]->d_name);

		if (!error && !is_folder(path)) {
			error = read_run(gate, inputs, side, path);
			has_files = true;
		}
		free(entries[i]);
	}
	if (!has_files) {
		result_doubt(&gate->result, "%s holds no run: put a profile in it for each.",
			     folder);
		gate->result.unsound = true;
	}
	return error;
}

static struct error *read_side(struct gate *gate, const struct inputs *inputs, enum side side,
			       const char *path)
{
	return is_folder(path) ? read_folder(gate, inputs, side, path) :
				 read_run(gate, inputs, side, path);
}

static void warn_of_unmatched_budgets(const struct gate_result *result)
{
	for (size_t i = 0; i < result->budgets.count; i++)
		if (!result->budgets.items[i].matched)
			cli_notice("the budget %s matches no sampled function",
				   result->budgets.items[i].text);
}

struct error *diff_run(const struct diff_options *options, const struct inputs *inputs,
		       struct buffer *document, enum verdict *verdict)
{
	const struct gate_method method = { options->share, options->threshold / 100,
					    options->floor / 100, options->noise / 100,
					    options->detect / 100 };
	AUTO(gate) gate = gate_create(&method);
	SCOPED(budgets) budgets = { .strict = options->strict };

	TRY(budgets_parse(&options->budgets, &budgets));
	gate->rate = options->rate;
	gate->needs_time =
		(inputs->count == SIDES && !options->share) || budgets_need_time(&budgets);
	if (inputs->count == SIDES)
		TRY(read_side(gate, inputs, BASE, inputs->paths[BASE]));
	TRY(read_side(gate, inputs, NEW, inputs->count ? inputs->paths[inputs->count - 1] : "-"));
	gate_conclude(gate);
	if (gate->set->run_counts[NEW])
		TRY(budgets_check(&budgets, &gate->result));
	warn_of_unmatched_budgets(&gate->result);
	writers[options->format](&gate->result, document);
	*verdict = result_verdict(&gate->result);
	return NULL;
}
