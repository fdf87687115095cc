/* The state of the process model, which the files model*.c share. */
#pragma once

#include "process/resolver.h"
#include "process/user_tasks.h"

struct process_model {
	struct process_model_options options;
	struct catalog catalog;
	struct binary_set binaries;
	struct task_table tasks;
	struct stack_resolver resolver;
	struct accounts accounts;
	struct user_task_tally user_tasks;
	struct label_draft labels;
	struct id_list blocked; /* threads whose waits have lacked a stack, newest last */
	int64_t time;
	int64_t pruned_at;
	int64_t released_at; /* of the held command; or 0 */
};

/* Each takes in the types of observation that concern it, and ignores the others. */
void model_follow_lifecycle(struct process_model *model, const struct observation *observation);
void model_account_time(struct process_model *model, const struct observation *observation);

/* The task that the observation is about, which is added if need be. */
struct task *model_enter_task(struct process_model *model, const struct observation *observation);
void model_remove_task(struct process_model *model, struct task *task);

/* Has process_model_take_blocked() give the task, if its wait needs a stack. */
void model_list_if_blocked(struct process_model *model, struct task *task);

/* Gives the output a process record. */
void model_announce_process(struct process_model *model, struct process *process);

/* Gives the output the sample for a charge to the account of one of the model's tasks. */
void model_emit_sample(struct accounts *accounts, struct account *account,
		       const struct charge *charge);
