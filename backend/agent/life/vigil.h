/* The harder look at a process whose main thread seems still. It lasts until that thread moves. */
#pragma once

#include "backend/agent/life/crew.h"
#include "backend/agent/life/kin.h"

typedef struct Vigil Vigil;

Vigil *vigil_new(pid_t pid, guint generation);
void vigil_free(Vigil *vigil);

/* Adds to the look's signs and marks. The crew's strands have been compared, and the look has its wait. */
void vigil_look(Vigil *vigil, const Crew *crew, const Capture *capture, Look *look);

const Kin *vigil_kin(const Vigil *vigil);
