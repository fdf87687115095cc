#include "prof-dump/dump.h"

#include <sys/random.h>

#include "base/clock.h"
#include "stream/secrets.h"
#include "stream/wait_labels.h"
#include "stream/writer.h"

void thread_list_deinit(struct thread_list *list)
{
	free(list->items);
}

void dump_deinit(struct dump *dump)
{
	for (size_t i = 0; i < dump->threads.count; i++) {
		buffer_deinit(&dump->threads.items[i]->name);
		free(dump->threads.items[i]);
	}
	thread_list_deinit(&dump->threads);
	free(dump->user_tasks.items);
	table_deinit(&dump->by_tid);
	table_deinit(&dump->by_inner_tid);
	process_model_destroy(dump->model);
	queue_destroy(dump->mappings);
	capture_deinit(&dump->capture);
	catalog_deinit(&dump->catalog);
}

static void keep_sample(struct model_output *input, const struct sample *sample,
			enum gap_cause gap UNUSED)
{
	struct dump *dump = CONTAINER_OF(input, struct dump, input);
	struct dumped_thread *thread = table_get(&dump->by_tid, (uint32_t)sample->thread->tid);
	struct sample *kept = thread ? &thread->sample : PUSH(&dump->user_tasks);
	struct catalog *catalog = &dump->catalog;
	const struct label_set *labels = sample->labels;
	const struct frame **frames =
		arena_allocate(&catalog->arena, sample->depth, sizeof(struct frame *));

	for (size_t i = 0; i < sample->depth; i++)
		frames[i] = catalog_frame(catalog, sample->frames[i]);
	*kept = *sample;
	kept->thread = catalog_thread(catalog, sample->thread);
	kept->frames = frames;
	kept->labels = labels ? catalog_labels(catalog, labels->labels, labels->count) : NULL;
	kept->time = 0;
	kept->syscall = catalog_text(catalog, sample->syscall);
}

static void keep_process(struct model_output *input, const struct process_info *info)
{
	struct dump *dump = CONTAINER_OF(input, struct dump, input);

	dump->info = *info;
	dump->info.program = catalog_text(&dump->catalog, info->program);
	dump->header.command = dump->info.command = catalog_text(&dump->catalog, info->command);
}

void dump_begin(struct dump *dump, struct host *host, int32_t pid, const char *backend)
{
	struct header *header = &dump->header;

	dump->host = host;
	dump->pid = pid;
	dump->input = (struct model_output){ keep_sample, keep_process };
	dump->mappings = queue_create(QUEUE_LIMIT);
	*header = (struct header){
		.wall_origin = host->read_clock(host, CLOCK_REALTIME),
		.period = 1,
		.mode = MODE_WALL,
		.unit = UNIT_SAMPLES,
		.backend = backend,
		.host = host->name,
		.attributes = catalog_labels(
			&dump->catalog, &(struct label){ ATTRIBUTE_ARCH, host->arch->name }, 1),
	};
	if (getrandom(&header->recording_id, sizeof(header->recording_id), GRND_NONBLOCK) < 0)
		header->recording_id = (uint64_t)clock_read(CLOCK_REALTIME);
	dump->model = process_model_create(&(struct process_model_options){
		.user_tasks = dump->options.tasks ? USER_TASKS_LISTED : USER_TASKS_IGNORED,
		.language = ANY_LANGUAGE,
		.keeps_native = dump->options.native,
		.recording_id = header->recording_id,
		.host = host,
		.output = &dump->input,
	});
}

struct task *dump_task(const struct dump *dump, const struct dumped_thread *thread)
{
	return task_table_find(process_model_tasks(dump->model), thread->tid);
}

bool dump_read_schedstat(const struct dump *dump, const struct dumped_thread *thread,
			 struct schedstat *counters)
{
	return task_probe_schedstat(&(struct task_probe){ dump->host, dump->pid, thread->tid, -1 },
				    counters);
}

static void apply_mappings(struct dump *dump, const struct task *task)
{
	for (struct observation *next; (next = queue_pop(dump->mappings, INT64_MAX)); free(next))
		process_model_apply(dump->model, next);
	task_table_find_runtime(process_model_tasks(dump->model), task, ANY_LANGUAGE);
}

static struct task *enter_task(struct dump *dump, int32_t tid)
{
	struct task_table *tasks = process_model_tasks(dump->model);

	return task_table_find(tasks, tid) ?: task_table_add(tasks, dump->pid, tid, 0);
}

void dump_describe_process(struct dump *dump, int32_t tid, const char *comm)
{
	const struct task *task = enter_task(dump, tid);
	struct process *process = dump->process = task->process;

	process->maps.queue = dump->mappings;
	process->maps.is_stale = true;
	proc_maps_refresh(&process->maps, tid, 0, host_now(dump->host));
	apply_mappings(dump, task);
	dump->host->describe_process(dump->host, dump->pid, comm, &process->details);
}

struct dumped_thread *dump_add_thread(struct dump *dump, int32_t tid, int32_t inner_tid)
{
	struct dumped_thread *thread = memory_allocate(1, sizeof(*thread));

	*thread = (struct dumped_thread){ .tid = tid, .inner_tid = inner_tid };
	*PUSH(&dump->threads) = thread;
	table_put(&dump->by_tid, (uint32_t)tid, thread);
	table_put(&dump->by_inner_tid, (uint32_t)inner_tid, thread);
	enter_task(dump, tid)->inner_tid = inner_tid;
	return thread;
}

void dump_take_sample(struct dump *dump, const struct observation *observation)
{
	struct observation single = { OBSERVED_SAMPLE, dump->pid, observation->tid,
				      .sample = observation->sample };
	const struct dumped_thread *thread = table_get(&dump->by_tid, (uint32_t)single.tid);
	struct task *task = enter_task(dump, single.tid);

	single.sample.cause = CAUSE_GIVEN;
	single.sample.weight = 1;
	single.sample.count = 1;
	if (thread->sample.thread)
		process_model_withdraw(dump->model, task);
	apply_mappings(dump, task);
	process_model_apply(dump->model, &single);
}

void dump_take_gap(struct dump *dump, const struct dumped_thread *thread, enum gap_cause gap,
		   enum thread_state state)
{
	dump_take_sample(dump, &(struct observation){ .tid = thread->tid,
						      .sample = { .gap = gap, .state = state } });
}

void dump_name_threads(struct dump *dump)
{
	struct runtime *runtime = dump->process->runtime.runtime;
	SCOPED(table) names = { 0 };

	if (!runtime || !runtime->kind->name_threads)
		return;
	TABLE_FOR_EACH(entry, &dump->by_inner_tid)
		table_put(&names, entry->key, &((struct dumped_thread *)entry->pointer)->name);
	target_memory_forget(runtime->memory);
	runtime->kind->name_threads(runtime, &names);
}

static const struct label_set *make_labels(struct dump *dump, const struct dumped_thread *thread)
{
	const struct lock_wait *wait = &thread->wait;
	const struct dumped_thread *holder = table_get(&dump->by_inner_tid, (uint32_t)wait->holder);
	const char *language = label_set_find(thread->sample.labels, LABEL_LANGUAGE);
	AUTO_FREE char *holder_id = text_format("%d", holder ? holder->tid : wait->holder);
	AUTO_FREE char *cycle = text_format("%u", thread->deadlock);
	struct label labels[6];
	size_t count = 0;

	if (language)
		labels[count++] = (struct label){ LABEL_LANGUAGE, language };
	if (thread->state_label.key)
		labels[count++] = thread->state_label;
	if (wait->lock[0])
		labels[count++] = (struct label){ LABEL_LOCK, wait->lock };
	if (wait->holder)
		labels[count++] = (struct label){ LABEL_HOLDER, holder_id };
	if (wait->is_abandoned)
		labels[count++] = (struct label){ LABEL_HOLDER_GONE, "yes" };
	if (thread->deadlock)
		labels[count++] = (struct label){ LABEL_DEADLOCK, cycle };
	return catalog_labels(&dump->catalog, labels, count);
}

static struct error *write_thread(struct dump *dump, struct dumped_thread *thread,
				  struct stream_writer *writer)
{
	struct event event = { EVENT_SAMPLE, .sample = thread->sample };
	struct thread named = *thread->sample.thread;

	if (thread->name.size)
		named.comm = buffer_text(&thread->name);
	event.sample.thread = catalog_thread(&dump->catalog, &named);
	event.sample.labels = make_labels(dump, thread);
	return stream_write(writer, &event);
}

/* A dump is too small to repay setting up a compressor. */
struct error *dump_write(struct dump *dump, struct sink *sink)
{
	AUTO(stream_writer) writer = stream_writer_create(sink, STREAM_PLAIN);
	SCOPED(secret_masker) masker = { .keep = dump->options.keep_secrets };
	struct event begin = { EVENT_BEGIN, .header = &dump->header };
	struct event process = { EVENT_PROCESS, .process = dump->info };

	secret_masker_apply(&masker, &begin);
	TRY(stream_write(writer, &begin));
	secret_masker_apply(&masker, &process);
	TRY(stream_write(writer, &process));
	for (size_t i = 0; i < dump->threads.count; i++)
		if (dump->threads.items[i]->sample.thread)
			TRY(write_thread(dump, dump->threads.items[i], writer));
	for (size_t i = 0; i < dump->user_tasks.count; i++)
		TRY(stream_write(writer, &(struct event){ EVENT_SAMPLE,
							  .sample = dump->user_tasks.items[i] }));
	return stream_write(writer, &(struct event){ EVENT_END, .end.partial = dump->is_partial });
}
