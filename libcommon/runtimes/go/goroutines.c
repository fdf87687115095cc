/*
 * The runtime lists every goroutine that there has been in `allgs`. One that does not run has its
 * registers in its g, which also counts its runs. So a stack is proved by a g that is the same
 * before and after the stack is copied.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "elf/go_table.h"
#include "runtimes/go/values.h"
#include "runtimes/user_tasks.h"

/* The values of `atomicstatus`. The collector adds a bit while it scans the stack. */
enum { RUNNABLE = 1, SYSCALL = 3, WAITING = 4, PREEMPTED = 9, LEAKED = 10, SCAN_BIT = 0x1000 };

enum { WORD = 8, BATCH = 32, ATTEMPTS = 3, MAX_COPIED_STACK = 64 << 10 };

struct g_copy {
	uint8_t bytes[GO_MAX_G_OFFSET + WORD];
};

struct goroutines {
	struct user_task_reader reader;
	struct go_layout layout;
	struct go_table *table;
	uint64_t bias;
	unsigned call_size; /* a step back from a return address that stays within the call */
	struct address_range bss;
	struct address_range data;

	struct target_memory memory;
	uint64_t allgs; /* 0 until it has been found */
	uint64_t wait_reasons;
	char *reasons[UINT8_MAX + 1]; /* each is NULL until it is needed */
	struct table starts;	 /* of a g's startpc: 2 if it is the runtime's own, or else 1 */
	struct buffer addresses; /* a copy of allgs */
	struct buffer labels;
	uint8_t stack[MAX_COPIED_STACK];
};

/* What a g says of where it waits. */
struct goroutine {
	uint64_t id;
	uint64_t status;
	uint64_t thread; /* its m, or 0 */
	uint64_t reason;
	uint64_t runs; /* modulo 256 */
	uint64_t sp;
	uint64_t pc;
	uint64_t link;
	uint64_t stack_high;
	uint64_t start;
	uint64_t labels;
};

static struct goroutines *goroutines_of(struct user_task_reader *reader)
{
	return CONTAINER_OF(reader, struct goroutines, reader);
}

static uint64_t member(const struct g_copy *copy, size_t offset, size_t size)
{
	struct cursor bytes = cursor_over(copy->bytes, sizeof(copy->bytes));

	cursor_bytes(&bytes, offset);
	return cursor_fixed(&bytes, size);
}

static struct goroutine parse(const struct go_layout *layout, const struct g_copy *copy)
{
	uint64_t status = member(copy, layout->g_atomicstatus, 4) & ~(uint64_t)SCAN_BIT;
	bool in_call = status == SYSCALL;

	return (struct goroutine){
		.id = member(copy, layout->g_goid, WORD),
		.status = status,
		.thread = member(copy, layout->g_m, WORD),
		.reason = member(copy, layout->g_waitreason, 1),
		.runs = member(copy, layout->g_tracking_seq, 1),
		.sp = member(copy, in_call ? layout->g_syscallsp : layout->g_sched + GOBUF_SP,
			     WORD),
		.pc = member(copy, in_call ? layout->g_syscallpc : layout->g_sched + GOBUF_PC,
			     WORD),
		.link = member(copy, layout->g_sched_lr, WORD),
		.stack_high = member(copy, GO_STACK_HIGH, WORD),
		.start = member(copy, layout->g_startpc, WORD),
		.labels = member(copy, layout->g_labels, WORD),
	};
}

static size_t g_size(const struct goroutines *go)
{
	return go->layout.g_labels + (size_t)WORD;
}

static const char *function_at(const struct goroutines *go, uint64_t address)
{
	struct go_function function;

	return go_table_find(go->table, address, &function) ? function.name : "";
}

/* The collector's workers and the like, which Go's own profile leaves out too. */
static bool is_runtimes_own(struct goroutines *go, uint64_t start)
{
	if (!table_get_number(&go->starts, start)) {
		const char *name = function_at(go, start - go->bias);
		bool is_own = text_has_prefix(name, "runtime.") &&
			      strcmp(name, "runtime.main") != 0 &&
			      strcmp(name, "runtime.corostart") != 0;

		if (!name[0])
			return false;
		table_put_number(&go->starts, start, is_own ? 2 : 1);
	}
	return table_get_number(&go->starts, start) == 2;
}

static bool is_ready(const struct goroutine *g)
{
	return g->status == RUNNABLE || g->status == PREEMPTED;
}

/* The time of one that has a thread, as in a system call, is in that thread's account. */
static bool is_wanted(struct goroutines *go, const struct user_task_pass *pass,
		      const struct goroutine *g)
{
	return (is_ready(g) || g->status == WAITING || g->status == LEAKED ||
		g->status == SYSCALL) &&
	       (!g->thread || pass->wants_all) && !is_runtimes_own(go, g->start);
}

static uint64_t identify_wait(const struct goroutine *g)
{
	return hash_bytes(0, g, sizeof(*g));
}

static const char *name_reason(struct goroutines *go, const struct goroutine *g)
{
	char **text = &go->reasons[g->reason];

	if (g->status == SYSCALL)
		return "syscall";
	if (!*text)
		*text = go_wait_reason(&go->memory, go->wait_reasons, (uint8_t)g->reason);
	return is_ready(g) || !**text ? NULL : *text;
}

static void add_goroutine(struct goroutines *go, struct user_task_pass *pass,
			  const struct goroutine *g, size_t stack_size, bool is_proved)
{
	/* One that has not run yet is at its start, and any other is in a call. */
	struct registers registers =
		registers_from_sp_and_pc(g->sp, g->pc == g->start ? g->pc : g->pc - go->call_size);
	SCOPED(buffer) name = { 0 };

	if (g->link)
		registers_set(&registers, REGISTER_LINK, g->link);
	buffer_add_digits(&name, g->id, 10, 1);
	target_memory_forget(&go->memory);
	go->labels.size = 0;
	if (g->labels)
		go_append_labels(&go->memory, &go->layout, g->labels, &go->labels);
	pass->add(pass, &(struct user_task){
				.wait = identify_wait(g),
				.name = buffer_text(&name),
				.state = is_ready(g) ? USER_TASK_READY : USER_TASK_WAITING,
				.reason = name_reason(go, g),
				.is_proved = is_proved,
				.labels = cursor_over(buffer_text(&go->labels), go->labels.size),
				.registers = &registers,
				.stack = { g->sp, go->stack, stack_size },
			});
}

/* `copy` is of the g at `address`. The kernel copies the two ranges in their order. */
static void read_goroutine(struct goroutines *go, struct user_task_pass *pass, void *address,
			   struct g_copy *copy)
{
	struct memory_source *source = go->memory.source;
	struct goroutine g = parse(&go->layout, copy);

	for (int attempt = 1; is_wanted(go, pass, &g) && !pass->renew(pass, identify_wait(&g));
	     attempt++) {
		size_t size = MIN(g.stack_high - g.sp, sizeof(go->stack));
		struct iovec local[] = { { go->stack, size }, { copy, g_size(go) } };
		struct iovec remote[] = { { (void *)(uintptr_t)g.sp, size },
					  { address, g_size(go) } };
		bool is_read = source->read(source, local, remote, 2) == 2;
		struct goroutine after = parse(&go->layout, copy);
		bool is_still = !memcmp(&g, &after, sizeof(g));

		if (is_still || attempt == ATTEMPTS) {
			add_goroutine(go, pass, &g, is_read ? size : 0, is_read && is_still);
			return;
		}
		g = after;
	}
}

static void read_batch(struct goroutines *go, struct user_task_pass *pass,
		       const struct iovec *remote, size_t count)
{
	struct g_copy copies[BATCH];
	struct iovec local[BATCH];

	for (size_t i = 0; i < count; i++)
		local[i] = (struct iovec){ &copies[i], g_size(go) };
	count = go->memory.source->read(go->memory.source, local, remote, count);
	for (size_t i = 0; i < count; i++)
		read_goroutine(go, pass, remote[i].iov_base, &copies[i]);
}

/*
 * Copies allgs, and returns its length. As it grows, the runtime stores the new length before the
 * new array, so the last entries may be anything for a moment.
 */
static size_t list_goroutines(struct goroutines *go)
{
	struct target_memory *memory = &go->memory;

	target_memory_forget(memory);
	if (!go->allgs) {
		go->allgs = go_find_allgs(memory, go->bss, &go->layout);
		if (!go->allgs)
			return 0;
		go->wait_reasons = go_find_wait_reasons(memory, go->data);
	}

	uint64_t count = target_u64(memory, go->allgs + WORD);

	if (count > MAX_USER_TASKS ||
	    !memory_source_copy(memory->source, target_u64(memory, go->allgs),
				buffer_room(&go->addresses, count * WORD), count * WORD))
		return 0;
	return count;
}

static void read_goroutines(struct user_task_reader *reader, struct user_task_pass *pass)
{
	struct goroutines *go = goroutines_of(reader);
	struct iovec remote[BATCH];
	size_t count = 0;

	for (size_t i = user_task_pass_begin(pass, list_goroutines(go)); i < pass->count;
	     i += pass->stride) {
		struct cursor entry = cursor_over(go->addresses.bytes + i * WORD, WORD);

		remote[count++] =
			(struct iovec){ (void *)(uintptr_t)cursor_u64(&entry), g_size(go) };
		if (count == BATCH || i + pass->stride >= pass->count) {
			read_batch(go, pass, remote, count);
			count = 0;
		}
	}
}

static bool is_scheduler(struct user_task_reader *reader, uint64_t address)
{
	static const char *const names[] = { "runtime.schedule", "runtime.stopm",
					     "runtime.stoplockedm", "runtime.sysmon",
					     "runtime.templateThread" };
	const char *name = function_at(goroutines_of(reader), address);

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static void destroy(struct user_task_reader *reader)
{
	struct goroutines *go = goroutines_of(reader);

	for (size_t i = 0; i < COUNT_OF(go->reasons); i++)
		free(go->reasons[i]);
	go_table_destroy(go->table);
	target_memory_deinit(&go->memory);
	table_deinit(&go->starts);
	buffer_deinit(&go->addresses);
	buffer_deinit(&go->labels);
	free(go);
}

struct error *goroutines_open(struct runtime_image *image, struct memory_source *source,
			      struct user_task_reader **result)
{
	AUTO(go_table) table = NULL;
	struct go_layout layout;

	TRY(go_layout_find(image->elf, &layout));
	TRY(go_table_open(image->elf, &table));

	struct goroutines *go = memory_allocate(1, sizeof(*go));

	go->reader =
		(struct user_task_reader){ "goroutines", read_goroutines, destroy, is_scheduler };
	go->layout = layout;
	go->table = TAKE(table);
	go->bias = image->bias;
	go->call_size = image->elf->machine == EM_AARCH64 ? 4 : 1;
	go->bss = runtime_image_section(image, ".bss");
	go->data = runtime_image_section(image, ".data");
	go->memory.source = source;
	*result = &go->reader;
	return NULL;
}
