#include "summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cli.h"
#include "packages.h"
#include "profile/own_code.h"

enum {
	MAX_REPORTS = 10000,
	/* Either way there are five lines at most, with the totals and the count of the rest. */
	MAX_FULL_REPORTS = 2,
	MAX_BRIEF_REPORTS = 3,
	RARE = 100, /* a lack in less than one sample of so many is told only on request */
};

/* The samples that have at least one frame of some kind. */
struct sample_tally {
	uint64_t samples;
	uint64_t last_stack; /* so that a stack with many such frames counts once */
};

struct module_report {
	const char *path;
	const char *problem; /* or NULL */
	bool is_foreign;     /* the user has not built it, and cannot be asked to */
	bool is_rare;
	const char *package; /* that has its debug file, or NULL */
	uint64_t frames;
	uint64_t unnamed_frames;
	struct sample_tally without_names;
	struct sample_tally without_lines;
};

void summary_deinit(struct summary *summary)
{
	free(summary->reports.items);
	dictionary_deinit(&summary->reports_by_file);
	table_deinit(&summary->reports_by_module);
	arena_deinit(&summary->arena);
}

/* Whether it lies in lib or bin of an environment of conda, which may be anywhere. */
static bool is_of_conda(const char *path)
{
	AUTO_FREE char *records =
		text_format("%.*s../conda-meta", (int)(text_basename(path) - path), path);

	return access(records, F_OK) == 0;
}

static struct module_report *report_on(struct summary *summary, const struct module *module)
{
	struct module_report *report = table_get(&summary->reports_by_module, module->fingerprint);
	SCOPED(buffer) key = { 0 };

	summary->overflowed |= !report && summary->reports_by_module.count == MAX_REPORTS;
	if (report || summary->overflowed)
		return report;
	buffer_add(&key, module->path, strlen(module->path) + 1);
	buffer_add(&key, module->build_id, module->build_id_size);
	union dictionary_value *known =
		dictionary_at(&summary->reports_by_file, key.bytes, key.size);

	if (!known->pointer) {
		report = known->pointer = arena_allocate(&summary->arena, 1, sizeof(*report));
		report->path = dictionary_key(known);
		report->is_foreign = module_is_foreign(module) || is_of_conda(module->path);
		*PUSH(&summary->reports) = report;
	}
	table_put(&summary->reports_by_module, module->fingerprint, known->pointer);
	return known->pointer;
}

static bool lacks_name(const struct frame *frame)
{
	return !frame->symbol_count || !frame->symbols[frame->symbol_count - 1].function;
}

void summary_add_frame(struct summary *summary, const struct frame *frame,
		       const struct lookup_reply *reply)
{
	/* Nothing can be installed for the likes of [vdso]. */
	if ((reply->has_lines && !reply->problem) || frame->module->path[0] == '[')
		return;
	struct module_report *report = report_on(summary, frame->module);

	if (!report)
		return;
	if (reply->problem && !report->problem)
		report->problem = arena_text(&summary->arena, reply->problem);
	report->frames++;
	report->unnamed_frames += lacks_name(frame);
}

static void tally(struct sample_tally *tally, uint64_t stack, const struct sample *sample)
{
	if (tally->last_stack != stack)
		tally->samples += sample->count;
	tally->last_stack = stack;
}

void summary_add_sample(struct summary *summary, const struct sample *sample)
{
	summary->stacks++;
	for (size_t i = 0; i < sample->depth && summary->reports.count; i++) {
		const struct frame *frame = sample->frames[i];

		if (!frame->module || (!lacks_name(frame) && frame->symbols[0].file))
			continue;
		struct module_report *report =
			table_get(&summary->reports_by_module, frame->module->fingerprint);

		if (report)
			tally(lacks_name(frame) ? &report->without_names : &report->without_lines,
			      summary->stacks, sample);
	}
}

static int compare_worst_first(const void *left, const void *right)
{
	const struct module_report *first = *(struct module_report *const *)left;
	const struct module_report *second = *(struct module_report *const *)right;

	return COMPARE(second->without_names.samples, first->without_names.samples)	    ?:
		       COMPARE(second->without_lines.samples, first->without_lines.samples) ?:
		       strcmp(first->path, second->path);
}

static struct error *describe(const struct module_report *report)
{
	if (report->problem)
		return error_create("warning: %s lacks %s: %s", report->path,
				    report->unnamed_frames ? "symbols" : "debug information",
				    report->problem);
	if (!report->unnamed_frames)
		return error_create("%s has names, but no lines or inlined frames", report->path);
	return error_create("%s lacks symbols: no name for %" PRIu64 " of its %" PRIu64 " frames",
			    report->path, report->unnamed_frames, report->frames);
}

/* What to do about a lack, as a clause that the caller frees; or NULL. */
static char *advise(const struct module_report *report, const struct search_paths *given)
{
	const char *otherwise = given->debug_folders.count ? "" : ", or give --debug-dir";

	if (report->package)
		return text_format("install %s%s%s", report->package,
				   report->problem ? " for the recorded build" : "",
				   getenv("DEBUGINFOD_URLS") ? "" : ", or set DEBUGINFOD_URLS");
	if (report->problem)
		return text_format("restore sound files of the recorded build%s%s", otherwise,
				   given->sysroot ? "" : ", or give --sysroot");
	return report->is_foreign || report->is_rare ?
		       NULL :
		       text_format("build it with -g and do not strip it%s", otherwise);
}

static void print_report(const struct module_report *report, const struct search_paths *given)
{
	struct error *lack = describe(report);
	AUTO_FREE char *advice = advise(report, given);

	cli_report(advice ? error_advise(lack, "%c%s.", toupper(advice[0]), advice + 1) : lack);
}

static void print_brief_report(const struct module_report *report, const struct search_paths *given,
			       uint64_t all_samples)
{
	bool lacks_names = report->without_names.samples > 0;
	uint64_t samples = (lacks_names ? report->without_names : report->without_lines).samples;
	AUTO_FREE char *advice =
		report->problem ? text_copy(report->problem) : advise(report, given);

	cli_notice("%s%s lacks %s in %.1f%% of the samples%s%s", report->problem ? "warning: " : "",
		   report->path, lacks_names ? "symbols" : "lines",
		   all_samples ? 100.0 * (double)samples / (double)all_samples : 0.0,
		   advice ? ": " : "", advice ? advice : "");
}

/* Keeps the reports that are worth a line. Others' code needs no lines, as long as it has names. */
static void choose_reports(struct summary *summary, bool is_verbose)
{
	uint64_t least = (summary->totals.samples + RARE - 1) / RARE;
	size_t kept = 0;

	for (size_t i = 0; i < summary->reports.count; i++) {
		struct module_report *report = summary->reports.items[i];

		report->is_rare = report->without_names.samples < least &&
				  (report->is_foreign || report->without_lines.samples < least);
		if (is_verbose || report->problem || !report->is_rare)
			summary->reports.items[kept++] = report;
	}
	summary->reports.count = kept;
}

void summary_print(struct summary *summary, const struct search_paths *given, bool is_verbose)
{
	choose_reports(summary, is_verbose);

	const struct totals *totals = &summary->totals;
	struct module_report **reports = summary->reports.items;
	size_t count = summary->reports.count;
	bool is_brief = !is_verbose && count > MAX_FULL_REPORTS;
	size_t shown = is_brief ? MAX_BRIEF_REPORTS : count;
	const char **paths = arena_allocate(&summary->arena, shown, sizeof(*paths));
	const char **packages = arena_allocate(&summary->arena, shown, sizeof(*packages));

	cli_notice("%" PRIu64 " sample%s, %" PRIu64 " lost, %" PRIu64 " truncated, %" PRIu64
		   " stitched",
		   totals->samples, totals->samples == 1 ? "" : "s", totals->lost,
		   totals->truncated, totals->stitched);
	SORT(reports, count, compare_worst_first);
	for (size_t i = 0; i < shown; i++)
		paths[i] = reports[i]->path;
	packages_find(paths, shown, &summary->arena, packages);
	for (size_t i = 0; i < shown; i++) {
		reports[i]->package = packages[i];
		if (is_brief)
			print_brief_report(reports[i], given, totals->samples);
		else
			print_report(reports[i], given);
	}
	if (shown < count)
		cli_notice("%zu more module%s symbols or lines; -v lists them all", count - shown,
			   count - shown == 1 ? " lacks" : "s lack");
	else if (count && summary->overflowed)
		cli_notice("more modules lack symbols; only the first %zu are listed", count);
}
