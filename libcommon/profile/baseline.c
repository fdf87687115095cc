#include "profile/baseline.h"

#include "profile/summary.h"

struct error *baseline_read(struct profile *base, const char *path, struct inputs *inputs)
{
	AUTO_FREE char *own_path = text_copy(path);
	struct inputs base_inputs = *inputs;

	base_inputs.paths = &own_path;
	base_inputs.count = 1;
	struct error *error = profile_read_inputs(base, &base_inputs);
	const char *hint = profile_symbols_hint(base);

	if (!error && hint && inputs->notice)
		inputs->notice("%s: %s", path, hint);
	inputs->partial = base_inputs.partial;
	return error;
}

struct error *baseline_check(const struct profile *base, const char *path,
			     const struct profile *profile)
{
	if (base->stacks.count == 0 || profile->stacks.count == 0)
		return NULL;
	return error_wrap(header_check_alike(&base->header, &profile->header),
			  "cannot compare with %s", path);
}
