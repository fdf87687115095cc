#include "prof-diff/gate.h"

#include "prof-diff/budget.h"
#include "prof-diff/compare.h"
#include "prof-diff/evidence.h"
#include "prof-diff/load.h"

static result_writer *const writers[] = {
	[FORMAT_TEXT] = write_text,
	[FORMAT_MARKDOWN] = write_markdown,
	[FORMAT_JSON] = write_json,
	[FORMAT_JUNIT] = write_junit,
};

static struct error *load_sides(struct loader *loader)
{
	const struct inputs *inputs = loader->inputs;

	if (inputs->count == SIDES)
		TRY(load_side(loader, BASE, inputs->paths[BASE]));
	return load_side(loader, NEW, inputs->count ? inputs->paths[inputs->count - 1] : "-");
}

struct error *gate_run(const struct gate_options *options, const struct inputs *inputs,
		       struct buffer *document, enum verdict *verdict)
{
	const struct method method = { options->share, options->threshold / 100,
				       options->floor / 100, options->noise / 100 };
	AUTO(study) study = study_create();
	SCOPED(result) result = { .study = study, .method = &method };
	SCOPED(loader) loader = { study, &result, inputs, .rate = options->rate };
	SCOPED(budgets) budgets = { 0 };

	TRY(budgets_parse(&options->budgets, &budgets));
	loader.needs_time =
		(inputs->count == SIDES && !options->share) || budgets_need_time(&budgets);
	TRY(load_sides(&loader));
	if (study->run_counts[BASE] && study->run_counts[NEW])
		compare_sides(&result);
	soundness_conclude(&loader.soundness, &result);
	weigh_evidence(&result);
	if (study->run_counts[NEW])
		TRY(budgets_check(&budgets, &result));
	writers[options->format](&result, document);
	*verdict = result_verdict(&result);
	return NULL;
}
