/* Where each release of CPython keeps what ranktop reads, on 64-bit processors. */
#pragma once

#include <glib.h>

/* Byte offsets into the interpreter's structures. A member that a release lacks is 0. */
typedef struct {
    guint32 runtime_interpreters;
    guint32 runtime_gil;
    guint32 interpreter_next;
    guint32 interpreter_threads;
    guint32 interpreter_gil; /* a pointer to it */
    guint32 gil_base;        /* what the next two count from */
    guint32 gil_holder;
    guint32 gil_locked;
    guint32 thread_next;
    guint32 thread_frame;
    guint32 thread_pthread;
    guint32 thread_tid;
    guint32 frame_previous;
    guint32 frame_code;
    guint32 frame_instruction;
    guint32 frame_owner;
    guint32 frame_locals;
    guint32 frame_code_copy; /* which thread's copy of the bytecode it runs, without a GIL */
    guint32 code_file;
    guint32 code_name;
    guint32 code_lines;
    guint32 code_first_line;
    guint32 code_local_names;
    guint32 code_bytecode;
    guint32 code_copies;
    guint32 object_size; /* of the header that every object starts with */
    guint32 string_state;
    guint32 string_ascii_size;
} Offsets;

typedef enum {
    CHAIN_OBJECTS,      /* frame objects, each run by a native frame of its own */
    CHAIN_ENTRY_FLAGS,  /* a flag marks the first frame that each native frame runs */
    CHAIN_ENTRY_FRAMES, /* a frame on the native stack stands before it */
} ChainKind;

typedef enum {
    LINES_STEPS,     /* co_lnotab */
    LINES_RANGES,    /* the first co_linetable */
    LINES_LOCATIONS, /* with columns */
} LinesKind;

typedef enum {
    ATTRIBUTES_DICT,    /* always in a dictionary */
    ATTRIBUTES_POINTER, /* or in an array, with a pointer of its own before the object */
    ATTRIBUTES_TAGGED,  /* or in an array, whose pointer takes the dictionary's place */
    ATTRIBUTES_INLINE,  /* or in an array that follows the object */
} AttributesKind;

typedef struct {
    guint minor;
    ChainKind chain;
    LinesKind lines;
    AttributesKind attributes;
    gboolean has_table; /* `at` holds places in the interpreter's own table, until layout_apply_table */
    gboolean free_threaded;
    gboolean has_cframes; /* a thread points to a record on the native stack, and that to its frame */
    guint32 cframe_frame;
    guint32 cframe_previous;
    guint32 frame_globals;
    guint32 thread_exceptions; /* the list of those that it is handling */
    guint32 type_shared_keys;  /* the names of its objects' attributes; counted from the header's end */
    Offsets at;
} Layout;

enum {
    LAYOUT_TABLE_WORDS = 96,
};

/* NULL if Python 3.`minor` is not known. */
const Layout *layout_for(guint minor);

/* "3.9 to 3.15". The caller frees. */
char *layout_known_releases(void);

/* Takes the offsets from the table at the start of _PyRuntime. FALSE if that is no such table. */
gboolean layout_apply_table(Layout *layout, const guint64 table[LAYOUT_TABLE_WORDS]);
