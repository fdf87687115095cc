#include "prof-record/host/refresh.h"

#include "host/procfs.h"

void refresher_deinit(struct refresher *refresher)
{
	table_deinit(&refresher->threads);
	table_deinit(&refresher->processes);
}

bool refresher_precedes(struct refresher *refresher, const struct observation *observation,
			struct lane *lane)
{
	uint32_t tid = (uint32_t)observation->tid;

	if (observation->type == OBSERVED_LOSS) {
		refresher_deinit(refresher);
		refresher->has_overflowed = true;
	} else if (observation->type == OBSERVED_EXIT) {
		table_remove(&refresher->threads, tid);
		table_remove(&refresher->processes, tid);
	}
	if (!refresher->has_overflowed || observation->type != OBSERVED_SAMPLE ||
	    observation->tid <= 0 || table_get_number(&refresher->threads, tid))
		return false;

	procfs_observe_thread(observation->pid, observation->tid, observation->time - 1, lane);
	if (!table_get_number(&refresher->processes, (uint32_t)observation->pid))
		procfs_observe_mappings(observation->pid, observation->time - 1, lane);
	table_put_number(&refresher->threads, tid, true);
	table_put_number(&refresher->processes, (uint32_t)observation->pid, true);
	return true;
}
