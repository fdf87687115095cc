/* The labels with which a sample tells whom its thread waits for. */
#pragma once

#define LABEL_WAKER "waker" /* the thread and the function that ended the wait */
#define LABEL_TASK "task"   /* the id of a goroutine, or the name of an asyncio task */

/* prof-dump(1) describes these. */
#define LABEL_LOCK "lock"		/* its kind and address, as in "mutex 0x5581c0" */
#define LOCK_JOIN "join"		/* as a lock: the wait is for the holder to end */
#define LABEL_HOLDER "holder"		/* a thread's id */
#define LABEL_HOLDER_GONE "holder_gone" /* the process has no such thread */
#define LABEL_DEADLOCK "deadlock"	/* the number of the cycle that the thread is in, from 1 */
