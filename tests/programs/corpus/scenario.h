/* The frame of a corpus program: `PROGRAM SCENARIO` runs one row of its table. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SCENARIO(name)                                                                                       \
    {                                                                                                        \
#name, name                                                                                          \
    }

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

static int rank;
static int size;
static int odd = 1; /* the rank that behaves differently */

__attribute__((constructor)) static void choose_odd_rank(void)
{
    const char *chosen = getenv("ODD_RANK");
    odd = chosen ? atoi(chosen) : odd;
}

static inline void report(void)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    printf("rank %d on %s pid %d\n", rank, host, getpid());
    fflush(stdout);
}

static inline int run_scenario(const Scenario *scenarios, const char *name)
{
    for (; scenarios->name; scenarios++) {
        if (strcmp(scenarios->name, name) == 0) {
            scenarios->run();
            return 0;
        }
    }
    fprintf(stderr, "no scenario %s\n", name);
    return 2;
}

static inline pthread_t start_thread(void *(*body)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    return thread;
}

static inline double compute(long turns)
{
    volatile double sum = 0;
    for (long i = 0; i < turns; i++)
        sum += 1.0 / (double)(i + 1);
    return sum;
}
