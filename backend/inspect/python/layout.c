#include "backend/inspect/python/layout.h"

enum {
    TABLE_FREE_THREADED = 2, /* its place in the table */
    OFFSET_LIMIT = 1 << 24,
};

// clang-format off
static const Layout layouts[] = {
    {
        .minor = 9, .chain = CHAIN_OBJECTS, .lines = LINES_STEPS, .attributes = ATTRIBUTES_DICT,
        .frame_globals = 48,
        .thread_exceptions = 144,
        .at = {
            .runtime_interpreters = 32, .runtime_gil = 352, .interpreter_next = 0, .interpreter_threads = 8,
            .gil_holder = 8, .gil_locked = 16,
            .thread_next = 8, .thread_frame = 24, .thread_pthread = 176,
            .frame_previous = 24, .frame_code = 32, .frame_instruction = 104, .frame_locals = 360,
            .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40,
            .code_local_names = 72,
            .object_size = 16, .string_state = 32, .string_ascii_size = 48,
        },
    },
    {
        .minor = 10, .chain = CHAIN_OBJECTS, .lines = LINES_RANGES, .attributes = ATTRIBUTES_DICT,
        .frame_globals = 48,
        .thread_exceptions = 144,
        .at = {
            .runtime_interpreters = 32, .runtime_gil = 352, .interpreter_next = 0, .interpreter_threads = 8,
            .gil_holder = 8, .gil_locked = 16,
            .thread_next = 8, .thread_frame = 24, .thread_pthread = 176,
            .frame_previous = 24, .frame_code = 32, .frame_instruction = 96, .frame_locals = 352,
            .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40,
            .code_local_names = 72,
            .object_size = 16, .string_state = 32, .string_ascii_size = 48,
        },
    },
    {
        .minor = 11, .chain = CHAIN_ENTRY_FLAGS, .lines = LINES_LOCATIONS, .attributes = ATTRIBUTES_POINTER,
        .has_cframes = TRUE, .cframe_frame = 8, .cframe_previous = 16, .frame_globals = 8,
        .thread_exceptions = 120, .type_shared_keys = 856,
        .at = {
            .runtime_interpreters = 40, .runtime_gil = 360, .interpreter_next = 0, .interpreter_threads = 16,
            .gil_holder = 8, .gil_locked = 16,
            .thread_next = 8, .thread_frame = 56, .thread_pthread = 152, .thread_tid = 160,
            .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 68,
            .frame_locals = 72,
            .code_file = 112, .code_name = 120, .code_lines = 136, .code_first_line = 72,
            .code_local_names = 96, .code_bytecode = 184,
            .object_size = 16, .string_state = 32, .string_ascii_size = 48,
        },
    },
    {
        .minor = 12, .chain = CHAIN_ENTRY_FRAMES, .lines = LINES_LOCATIONS, .attributes = ATTRIBUTES_TAGGED,
        .has_cframes = TRUE, .cframe_frame = 0, .cframe_previous = 8, .frame_globals = 24,
        .thread_exceptions = 104, .type_shared_keys = 864,
        .at = {
            .runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
            .interpreter_gil = 384,
            .gil_holder = 8, .gil_locked = 16,
            .thread_next = 8, .thread_frame = 56, .thread_pthread = 136, .thread_tid = 144,
            .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
            .frame_locals = 72,
            .code_file = 112, .code_name = 120, .code_lines = 136, .code_first_line = 68,
            .code_local_names = 96, .code_bytecode = 192,
            .object_size = 16, .string_state = 32, .string_ascii_size = 40,
        },
    },
    {
        .minor = 13, .chain = CHAIN_ENTRY_FRAMES, .lines = LINES_LOCATIONS, .attributes = ATTRIBUTES_INLINE,
        .has_table = TRUE, .frame_globals = 24,
        .thread_exceptions = 120, .type_shared_keys = 864,
        .at = {
            .runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9, .interpreter_gil = 14,
            .gil_base = 15, .gil_holder = 18, .gil_locked = 17,
            .thread_next = 21, .thread_frame = 23, .thread_pthread = 24, .thread_tid = 25,
            .frame_previous = 29, .frame_code = 30, .frame_instruction = 31, .frame_owner = 33,
            .frame_locals = 32,
            .code_file = 35, .code_name = 36, .code_lines = 38, .code_first_line = 39, .code_local_names = 41,
            .code_bytecode = 43,
            .object_size = 44, .string_state = 68, .string_ascii_size = 70,
        },
    },
    {
        .minor = 14, .chain = CHAIN_ENTRY_FRAMES, .lines = LINES_LOCATIONS, .attributes = ATTRIBUTES_INLINE,
        .has_table = TRUE, .frame_globals = 24,
        .thread_exceptions = 120, .type_shared_keys = 864,
        .at = {
            .runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9, .interpreter_gil = 15,
            .gil_base = 16, .gil_holder = 19, .gil_locked = 18,
            .thread_next = 24, .thread_frame = 26, .thread_pthread = 27, .thread_tid = 28,
            .frame_previous = 32, .frame_code = 33, .frame_instruction = 34, .frame_owner = 36,
            .frame_locals = 35, .frame_code_copy = 38,
            .code_file = 40, .code_name = 41, .code_lines = 43, .code_first_line = 44, .code_local_names = 46,
            .code_bytecode = 48, .code_copies = 49,
            .object_size = 50, .string_state = 78, .string_ascii_size = 80,
        },
    },
    {
        .minor = 15, .chain = CHAIN_ENTRY_FRAMES, .lines = LINES_LOCATIONS, .attributes = ATTRIBUTES_INLINE,
        .has_table = TRUE, .frame_globals = 24,
        .thread_exceptions = 144, .type_shared_keys = 872,
        .at = {
            .runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9, .interpreter_gil = 15,
            .gil_base = 16, .gil_holder = 19, .gil_locked = 18,
            .thread_next = 24, .thread_frame = 26, .thread_pthread = 30, .thread_tid = 31,
            .frame_previous = 40, .frame_code = 41, .frame_instruction = 42, .frame_owner = 44,
            .frame_locals = 43, .frame_code_copy = 46,
            .code_file = 48, .code_name = 49, .code_lines = 51, .code_first_line = 52, .code_local_names = 54,
            .code_bytecode = 56, .code_copies = 57,
            .object_size = 58, .string_state = 90, .string_ascii_size = 92,
        },
    },
};
// clang-format on

const Layout *layout_for(guint minor)
{
    for (gsize i = 0; i < G_N_ELEMENTS(layouts); i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}

char *layout_known_releases(void)
{
    return g_strdup_printf("3.%u to 3.%u", layouts[0].minor, layouts[G_N_ELEMENTS(layouts) - 1].minor);
}

gboolean layout_apply_table(Layout *layout, const guint64 table[LAYOUT_TABLE_WORDS])
{
    if (memcmp(table, "xdebugpy", sizeof *table) != 0)
        return FALSE;
    guint32 members[sizeof(Offsets) / sizeof(guint32)];
    memcpy(members, &layout->at, sizeof members);
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++) {
        const guint64 offset = members[i] ? table[members[i]] : 0;
        if (offset >= OFFSET_LIMIT)
            return FALSE;
        members[i] = (guint32)offset;
    }
    memcpy(&layout->at, members, sizeof members);
    layout->free_threaded = table[TABLE_FREE_THREADED] != 0;
    return TRUE;
}
