/* A pool of threads that runs one job at a time, divided into parts. */
#ifndef EQ_BASE_TEAM_H
#define EQ_BASE_TEAM_H

#include <stddef.h>

typedef struct eq_team eq_team;
typedef void (*eq_job)(void *context, size_t part);

/* Starts up to `helpers` threads beside the caller's. Returns NULL if memory runs out, which is still a valid team: the
 * caller does all the work. */
eq_team *eq_team_new(size_t helpers);
void eq_team_free(eq_team *team);

/* Calls `job` once for each part, and returns when all are done. The caller takes every part that no helper has begun,
 * so it never waits for a thread that has no core. One thread at a time may call this. */
void eq_team_run(eq_team *team, eq_job job, void *context, size_t parts);

#endif
