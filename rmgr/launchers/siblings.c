/* A rank whose environment is hidden can still be numbered from the ranks that started before and after it.
 */
#include "rmgr/launchers/launcher.h"

typedef struct {
    const Process *process;
    gint64 place; /* among the daemon's ranks */
    gint64 number;
} Sibling;

static gboolean is_rank_child(const Process *child, const SiblingVariables *names)
{
    return child->hidden || (!child->gone && process_variable(child, names->local_number) &&
                             g_strcmp0(process_variable(child, names->number),
                                       process_variable(child->parent, names->number)) != 0);
}

/* Appends the readable ranks to `known`. Returns the hidden one's place, or -1 if the count is wrong. */
static gint64 line_up(const Process *hidden, const SiblingVariables *names, GArray *known)
{
    const GPtrArray *children = hidden->parent->children;
    gint64 own_place = -1;
    guint places = 0;
    guint local_size = 0;
    for (guint i = 0; i < children->len; i++) {
        const Process *child = children->pdata[i];
        guint number;
        guint local_number = G_MAXUINT;
        if (!is_rank_child(child, names))
            continue;
        if (child == hidden) {
            own_place = places;
        } else if (!child->hidden && process_number(child, names->number, &number)) {
            process_number(child, names->local_number, &local_number);
            process_number(child, names->local_size, &local_size);
            if (local_number != places)
                return -1;
            g_array_append_val(known, ((Sibling){child, places, number}));
        }
        places++;
    }
    return places == local_size ? own_place : -1;
}

/* With one rank to go by, only a placement in blocks tells; 0 where another would fit as well. */
static gint64 stride_from_one(const Sibling *only, const SiblingVariables *names)
{
    guint size = 0;
    guint local_size = 1;
    process_number(only->process, names->size, &size);
    process_number(only->process, names->local_size, &local_size);
    gboolean fits_blocks = only->number % local_size == only->place;
    gboolean fits_rounds = size > local_size && only->number / (size / local_size) == only->place;
    return fits_blocks && (!fits_rounds || (names->in_blocks && names->in_blocks(only->process)));
}

static gint64 stride_of(const GArray *known, const SiblingVariables *names)
{
    const Sibling *all = (const Sibling *)known->data;
    if (known->len == 1)
        return stride_from_one(all, names);
    gint64 stride = (all[1].number - all[0].number) / (all[1].place - all[0].place);
    for (guint i = 1; i < known->len; i++)
        if (all[i].number != all[0].number + (stride * (all[i].place - all[0].place)))
            return 0;
    return stride;
}

gboolean launcher_infer_from_siblings(Process *hidden, const SiblingVariables *names)
{
    g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(Sibling));
    gint64 place = line_up(hidden, names, known);
    gint64 stride = place >= 0 && known->len ? stride_of(known, names) : 0;
    if (stride <= 0)
        return FALSE;
    const Sibling *first = &g_array_index(known, Sibling, 0);
    g_autofree char *number =
        g_strdup_printf("%" G_GINT64_FORMAT, first->number + (stride * (place - first->place)));
    process_copy_environment(hidden, first->process);
    process_set_variable(hidden, names->number, number);
    return TRUE;
}
