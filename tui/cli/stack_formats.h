/* The forms in which `ranktop stack` prints. A new one is a function, and a row in stack.c. */
#pragma once

#include "backend/analysis/classes.h"
#include "tui/cli/session.h"

typedef struct {
    const Session *session;
    const GPtrArray *steps; /* Step */
    ClassOptions options;
} StackScope;

/* Each appends to `out`, and may flush it. */
void stack_print_tree(const StackScope *scope, GString *out);
void stack_print_json(const StackScope *scope, GString *out);
