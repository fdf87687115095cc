#include "hottest.h"

#include "base/cli.h"
#include "base/quantity.h"
#include "profile/costs.h"
#include "profile/short_names.h"

enum { SHOWN_FUNCTIONS = 5, NAME_SIZE = 100 };

/* Past the first, a function is shown only if it has this much of the whole. */
#define LEAST_SHARE 0.01

static size_t find_hottest(const struct tally *tallies, size_t count)
{
	size_t hottest = 0;

	for (size_t i = 1; i < count; i++)
		if (tallies[i].self.weight > tallies[hottest].self.weight)
			hottest = i;
	return hottest;
}

static void announce_function(const struct profile *profile, const struct function *function,
			      const char *name, double weight)
{
	SCOPED(buffer) share = { 0 };
	SCOPED(buffer) amount = { 0 };
	size_t size = strnlen(name, NAME_SIZE);

	while (size > 0 && (name[size] & 0xc0) == 0x80)
		size--; /* cut between characters */
	quantity_add_share(&share, weight, (double)profile->totals.weight);
	quantity_add_weight(&amount, weight, profile->header.unit);
	cli_notice("%6s %9s  %.*s%s%s%s", buffer_text(&share), buffer_text(&amount), (int)size,
		   name, name[size] ? "..." : "", function->module ? "  in " : "",
		   function->module ? module_name(function->module) : "");
}

void announce_hottest(const struct profile *profile)
{
	AUTO_FREE struct tally *tallies = profile_tally_functions(profile);
	AUTO(short_names) names = short_names_of_profile(profile);

	for (size_t rank = 0; rank < SHOWN_FUNCTIONS && rank < profile->functions.count; rank++) {
		size_t index = find_hottest(tallies, profile->functions.count);
		const struct function *function = profile->functions.items[index];
		double weight = (double)tallies[index].self.weight;

		if (weight <= (rank ? LEAST_SHARE * (double)profile->totals.weight : 0))
			break;
		if (rank == 0)
			cli_notice("the hottest functions, by their own cost:");
		announce_function(profile, function, short_name(names, function->name), weight);
		tallies[index].self.weight = 0;
	}
}
