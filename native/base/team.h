/* Threads that share the parts of one job after another. */
#ifndef EQ_BASE_TEAM_H
#define EQ_BASE_TEAM_H

#include <stddef.h>

typedef struct eq_team eq_team;
typedef void (*eq_job)(void *context, size_t part);

/* Up to `helpers` threads beside the caller's. NULL, if there is no room, is a team too: the caller alone. */
eq_team *eq_team_new(size_t helpers);
void eq_team_free(eq_team *team);

/* Calls `job` once for each part, and returns when all are done. The caller takes every part that no helper has begun,
 * so it never waits for a thread that has no core. One thread at a time may call this. */
void eq_team_run(eq_team *team, eq_job job, void *context, size_t parts);

#endif
