#include "profile/baseline.h"

#include "profile/function_matcher.h"
#include "profile/summary.h"

struct error *baseline_read(struct profile *base, const char *path, struct inputs *inputs)
{
	struct inputs base_inputs = *inputs;

	base_inputs.paths = (char **)&path;
	base_inputs.count = 1;
	struct error *error = profile_read_inputs(base, &base_inputs);
	const char *hint = profile_symbols_hint(base);

	if (!error && hint && inputs->notice)
		inputs->notice("%s: %s", path, hint);
	inputs->partial = base_inputs.partial;
	return error;
}

struct error *baseline_match(struct profile *base, const char *path, struct profile *profile)
{
	profile_match_functions(profile, base);
	if (base->stacks.count == 0 || profile->stacks.count == 0)
		return NULL;
	return error_wrap(header_check_alike(&base->header, &profile->header),
			  "cannot compare with %s", path);
}
