#include "prof-diff/load.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"

/* Where a call of a profile stands in the study, and how many frames lead to it. */
struct placement {
	size_t node;
	size_t frames; /* of the program: no kernel frames or markers */
	size_t nameless;
	bool ends_nameless;
};

void loader_deinit(struct loader *loader)
{
	stable_names_destroy(loader->names);
	catalog_deinit(&loader->catalog);
}

static void place_function(struct loader *loader, const struct function *function,
			   struct placement *placement)
{
	const char *name = stable_name(loader->names, function->name);

	placement->node =
		study_callee(loader->study, placement->node, study_function(loader->study, name));
	if (function->kind == FRAME_KERNEL || is_marker_name(name))
		return;
	placement->ends_nameless = stable_name_is_placeholder(name);
	placement->nameless += placement->ends_nameless;
	placement->frames++;
}

/* By the index of each call. */
static struct placement *place_calls(struct loader *loader, const struct profile *profile)
{
	struct placement *placements = memory_allocate(profile->calls.count, sizeof(*placements));

	for (size_t i = 0; i < profile->calls.count; i++) {
		const struct call *call = profile->calls.items[i];

		if (call->caller)
			placements[i] = placements[call->caller->index];
		for (size_t depth = call->location->function_count; depth-- > 0;)
			place_function(loader, call->location->functions[depth], &placements[i]);
	}
	return placements;
}

/* A stripped library below named code is no obstacle: its callers can still be blamed. */
static bool lacks_symbols(const struct placement *placement)
{
	return placement->ends_nameless && 2 * placement->nameless + 1 >= placement->frames;
}

static struct error *add_run(struct loader *loader, enum side side, const struct profile *profile,
			     double scale)
{
	AUTO_FREE struct placement *placements = place_calls(loader, profile);
	struct run *run = study_add_run(loader->study, side);
	double named = 0;
	double nameless = 0;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		struct placement placement = { .node = ROOT };

		if (stack->leaf)
			placement = placements[stack->leaf->index];
		run_add_cost(run, placement.node, (double)stack->count,
			     scale * (double)stack->weight);
		if (placement.frames)
			*(lacks_symbols(&placement) ? &nameless : &named) += (double)stack->weight;
	}
	if (nameless <= named)
		return NULL;
	return error_advise(error_create("it has no symbols for %.0f%% of its stacks",
					 100 * nameless / (nameless + named)),
			    "Pass it through prof-symbolize, and do not strip the program.");
}

/* Sets `*scale` to what turns the profile's weights into the unit of the study. */
static struct error *admit_unit(struct loader *loader, const char *path, struct header header,
				double *scale)
{
	bool counts_only = !strcmp(header.unit, UNIT_SAMPLES);

	*scale = counts_only && loader->rate ? (double)SECOND / (double)loader->rate : 1;
	if (counts_only && !loader->rate && loader->needs_time)
		return error_advise(error_create("it holds numbers of samples, and no times"),
				    "Give its sampling rate with --rate, or compare with --share.");
	/* Shares of samples stand for shares of time, at whatever rate they were taken. */
	if (counts_only)
		header.unit = UNIT_NANOSECONDS;
	if (!loader->first_path) {
		loader->first = catalog_header(&loader->catalog, &header);
		loader->first_path = catalog_text(&loader->catalog, path);
		loader->result->unit = loader->first.unit;
	}
	TRY(error_advise(error_wrap(header_check_alike(&loader->first, &header),
				    "cannot be compared with %s", loader->first_path),
			 "Record all runs with the same mode and event."));
	if (loader->first.mode == MODE_UNKNOWN)
		loader->first.mode = header.mode;
	return NULL;
}

static struct error *load_run(struct loader *loader, enum side side, const char *path)
{
	AUTO_FREE char *operand = text_copy(path);
	AUTO(profile) profile = profile_create(0);
	struct inputs inputs = *loader->inputs;
	double scale;

	inputs.paths = &operand;
	inputs.count = 1;
	AUTO(error) error = profile_read_inputs(profile, &inputs);
	error_destroy(inputs.partial);
	if (error && error->code != ENODATA)
		return TAKE(error);
	if (!strcmp(path, "-"))
		path = "standard input";
	soundness_add_run(&loader->soundness, loader->result, path, profile);
	if (profile->totals.weight == 0)
		return NULL;
	TRY(error_wrap(admit_unit(loader, path, profile->header, &scale), "%s", path));
	return error_wrap(add_run(loader, side, profile, scale), "%s", path);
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

static struct error *load_folder(struct loader *loader, enum side side, const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort);
	struct error *error = count < 0 ? error_system(errno, "cannot read %s", folder) : NULL;
	bool has_files = false;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = text_format("%s/%s", folder, entries[i]->d_name);

		if (!error && !is_folder(path)) {
			error = load_run(loader, side, path);
			has_files = true;
		}
		free(entries[i]);
	}
	if (!has_files) {
		result_doubt(loader->result, "%s holds no run: put a profile in it for each.",
			     folder);
		loader->result->unsound = true;
	}
	return error;
}

struct error *load_side(struct loader *loader, enum side side, const char *path)
{
	if (!loader->names)
		loader->names = stable_names_create();
	return is_folder(path) ? load_folder(loader, side, path) : load_run(loader, side, path);
}
