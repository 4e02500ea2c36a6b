/* The forms in which `ranktop stack` prints. A new one is a function, and a row in stack.c. */
#pragma once

#include "backend/judge/classes.h"
#include "backend/protocol/json_writer.h"
#include "tui/cli/session.h"

typedef struct {
    const Session *session;
    const GPtrArray *steps; /* Step */
    ClassOptions options;
} StackScope;

/* Each appends to `out`, and may flush it. */
void stack_print_tree(const StackScope *scope, GString *out);
void stack_print_json(const StackScope *scope, GString *out);
void stack_print_folded(const StackScope *scope, GString *out);
void stack_print_dot(const StackScope *scope, GString *out);

/* The fatal signals of a step's cores, and the member "cores". Both do nothing for any other session. */
void stack_format_cores(const StackScope *scope, const Step *step, GString *out);
void stack_write_cores(const StackScope *scope, JsonWriter *json);

/* Appends raw text as one frame of a folded stack, with the semicolon after it. */
void folded_append_name(GString *out, const char *name);
