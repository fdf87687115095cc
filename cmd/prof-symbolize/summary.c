#include "summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/cli.h"
#include "base/hash.h"
#include "packages.h"

enum { MAX_REPORTS = 1000 };

struct module_report {
	const char *path;
	const char *problem; /* or NULL */
	uint64_t frames;
	uint64_t unnamed_frames;
};

void summary_deinit(struct summary *summary)
{
	free(summary->reports.items);
	table_deinit(&summary->reports_by_module);
	arena_deinit(&summary->arena);
}

static const char *keep_text(struct summary *summary, const char *text)
{
	return arena_copy_text(&summary->arena, text, strlen(text));
}

static struct module_report *report_on(struct summary *summary, const struct module *module)
{
	uint64_t key =
		hash_bytes(hash_text(0, module->path), module->build_id, module->build_id_size);
	struct module_report *report = table_get(&summary->reports_by_module, key);

	summary->overflowed |= !report && summary->reports.count == MAX_REPORTS;
	if (report || summary->overflowed)
		return report;
	report = arena_allocate(&summary->arena, 1, sizeof(*report));
	report->path = keep_text(summary, module->path);
	table_put(&summary->reports_by_module, key, report);
	*PUSH(&summary->reports) = report;
	return report;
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
		report->problem = keep_text(summary, reply->problem);
	report->frames++;
	report->unnamed_frames +=
		!frame->symbol_count || !frame->symbols[frame->symbol_count - 1].function;
}

static int compare_worst_first(const void *left, const void *right)
{
	const struct module_report *first = *(struct module_report *const *)left;
	const struct module_report *second = *(struct module_report *const *)right;

	if (first->unnamed_frames != second->unnamed_frames)
		return first->unnamed_frames > second->unnamed_frames ? -1 : 1;
	return strcmp(first->path, second->path);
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

static void print_report(const struct module_report *report, const char *package)
{
	struct error *lack = describe(report);

	if (report->problem && !package)
		lack = error_advise(lack, "Give --debug-dir or --sysroot a folder that has sound "
					  "files of the recorded build.");
	else if (report->problem)
		lack = error_advise(
			lack,
			"Install %s for the recorded build, or give --debug-dir or --sysroot.",
			package);
	else if (package)
		lack = error_advise(lack, "Install %s%s.", package,
				    getenv("DEBUGINFOD_URLS") ? "" : ", or set DEBUGINFOD_URLS");
	else
		lack = error_advise(lack, "Build it with -g and do not strip it, or install its "
					  "debug file, or point --debug-dir to that.");
	cli_report(lack);
}

void summary_print(struct summary *summary)
{
	const struct totals *totals = &summary->totals;
	struct module_report **reports = summary->reports.items;
	SCOPED(packages) packages = { 0 };

	cli_notice("%" PRIu64 " sample%s, %" PRIu64 " lost, %" PRIu64 " truncated, %" PRIu64
		   " stitched",
		   totals->samples, totals->samples == 1 ? "" : "s", totals->lost,
		   totals->truncated, totals->stitched);
	if (!summary->reports.count)
		return;
	qsort(reports, summary->reports.count, sizeof(*reports), compare_worst_first);
	for (size_t i = 0; i < summary->reports.count; i++)
		packages_want(&packages, reports[i]->path);
	packages_search(&packages);
	for (size_t i = 0; i < summary->reports.count; i++)
		print_report(reports[i], packages_debug_package(&packages, reports[i]->path));
	if (summary->overflowed)
		cli_notice("more modules lack symbols; only %d are listed", MAX_REPORTS);
}
