/* The doctor's checks that need only the model. Each appends to an array of Check. */
#pragma once

#include "backend/model/model.h"

typedef enum {
    HEALTH_FINE,
    HEALTH_SKIPPED,
    HEALTH_WARNING, /* ranktop works all the same */
    HEALTH_PARTIAL, /* on some nodes only */
    HEALTH_FAILED,
} Health;

typedef struct {
    char *name;
    Health health;
    char *message; /* raw */
} Check;

/* "fine", "warning" */
const char *health_name(Health health);

GArray *checks_new(void);
void checks_add(GArray *checks, const char *name, Health health, const char *format, ...) G_GNUC_PRINTF(4, 5);

void check_resource_managers(GArray *checks, const Model *model);
void check_local_agent(GArray *checks, const Model *model);
void check_nodes(GArray *checks, const Job *job);

/* With no ranks to look at, these three say what this machine allows. `job` may be NULL. */
void check_ptrace(GArray *checks, const Job *job);
void check_sampling(GArray *checks, const Model *model, const Job *job);
void check_debug_info(GArray *checks, const Job *job);

/* The model's problems that no other check has told. */
void check_problems(GArray *checks, const Model *model);
