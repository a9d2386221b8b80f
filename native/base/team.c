#define _POSIX_C_SOURCE 200809L
#include "base/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* Waking a thread takes about as long as this many yields, each of which leaves the core to whoever needs it. */
enum { YIELDS_BEFORE_SLEEP = 256 };

struct eq_team {
    pthread_mutex_t lock; /* held to change any field */
    pthread_cond_t posted, finished;
    eq_job job;
    void *context;
    size_t parts;
    atomic_size_t unclaimed, unfinished;
    bool closing;
    size_t helper_count;
    pthread_t helpers[];
};

/* Takes the lock. Before that it yields for a short while, until `count` is zero if `zero` is set, and until it is not
 * zero otherwise. */
static void lock_soon(eq_team *team, const atomic_size_t *count, bool zero) {
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if ((*count == 0) == zero && !pthread_mutex_trylock(&team->lock)) return;
        sched_yield();
    }
    pthread_mutex_lock(&team->lock);
}

/* The caller holds the lock, and this releases it. */
static void do_next_part(eq_team *team) {
    size_t part = team->parts - team->unclaimed--;
    pthread_mutex_unlock(&team->lock);
    team->job(team->context, part);
    pthread_mutex_lock(&team->lock);
    if (!--team->unfinished) pthread_cond_signal(&team->finished);
    pthread_mutex_unlock(&team->lock);
}

static void *help(void *argument) {
    eq_team *team = argument;
    for (;;) {
        lock_soon(team, &team->unclaimed, false);
        while (!team->unclaimed && !team->closing) pthread_cond_wait(&team->posted, &team->lock);
        if (team->closing) break;
        do_next_part(team);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

eq_team *eq_team_new(size_t helpers) {
    eq_team *team = calloc(1, sizeof *team + helpers * sizeof *team->helpers);
    if (!team) return NULL;
    team->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    team->posted = team->finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    while (team->helper_count < helpers && !pthread_create(&team->helpers[team->helper_count], NULL, help, team))
        team->helper_count++;
    return team;
}

void eq_team_free(eq_team *team) {
    if (!team) return;
    pthread_mutex_lock(&team->lock);
    team->closing = true;
    pthread_cond_broadcast(&team->posted);
    pthread_mutex_unlock(&team->lock);
    for (size_t i = 0; i < team->helper_count; i++) pthread_join(team->helpers[i], NULL);
    pthread_cond_destroy(&team->posted);
    pthread_cond_destroy(&team->finished);
    pthread_mutex_destroy(&team->lock);
    free(team);
}

void eq_team_run(eq_team *team, eq_job job, void *context, size_t parts) {
    if (!team || parts < 2) {
        for (size_t part = 0; part < parts; part++) job(context, part);
        return;
    }
    pthread_mutex_lock(&team->lock);
    team->job = job;
    team->context = context;
    team->unclaimed = team->unfinished = team->parts = parts;
    for (size_t part = 1; part < parts; part++) pthread_cond_signal(&team->posted);
    while (team->unclaimed) {
        do_next_part(team);
        pthread_mutex_lock(&team->lock);
    }
    pthread_mutex_unlock(&team->lock);
    lock_soon(team, &team->unfinished, true);
    while (team->unfinished) pthread_cond_wait(&team->finished, &team->lock);
    pthread_mutex_unlock(&team->lock);
}
