#include "tests/unit/sketch.h"

Stack *sketch_stack(const char *frames)
{
    const gboolean cut = g_str_has_prefix(frames, "... ");
    g_auto(GStrv) words = g_strsplit(cut ? frames + strlen("... ") : frames, " ", -1);
    const guint depth = g_strv_length(words);
    g_autofree Frame *all = g_new0(Frame, depth);
    for (guint i = 0; i < depth; i++) {
        char *colon = strrchr(words[i], ':');
        all[i] =
            (Frame){.function = words[i], .module = strstr(words[i], "MPI_") ? "libmpi.so.40" : "libc.so.6"};
        if (colon) {
            *colon = '\0';
            all[i] = (Frame){words[i], "/src/heat.c", "heat", (guint)g_ascii_strtoull(colon + 1, NULL, 10)};
        }
    }
    return stack_intern(all, depth, cut);
}
