#include "backend/agent/profile/place_table.h"

#include "backend/protocol/protocol.h"

enum {
    WHOLE_LIMIT = 8192,
    COARSE_LIMIT = 2 * WHOLE_LIMIT,
    KEPT_LIMIT = 4096,
};

struct PlaceTable {
    GPtrArray *stacks;
    GHashTable *indices; /* one of those -> its index */
    GHashTable *kept;    /* Stack as it was sampled -> the index, or PLACE_NONE if none was asked for */
};

PlaceTable *place_table_new(void)
{
    const PlaceTable places = {g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref),
                               g_hash_table_new(NULL, NULL),
                               g_hash_table_new_full(NULL, NULL, (GDestroyNotify)stack_unref, NULL)};
    return g_memdup2(&places, sizeof places);
}

void place_table_free(PlaceTable *places)
{
    g_hash_table_unref(places->kept);
    g_hash_table_unref(places->indices);
    g_ptr_array_unref(places->stacks);
    g_free(places);
}

static guint index_of(PlaceTable *places, const Frame *frames, guint depth, gboolean cut)
{
    static const Frame other = {.function = "(other code)"};
    g_autoptr(Stack) stack = stack_intern(frames, depth, cut);
    gpointer index = NULL;
    if (g_hash_table_lookup_extended(places->indices, stack, NULL, &index))
        return GPOINTER_TO_UINT(index);
    if (places->stacks->len >= WHOLE_LIMIT && depth > 1)
        return index_of(places,
                        stack->call   ? stack->call
                        : stack->user ? stack->user
                                      : &frames[depth - 1],
                        1, TRUE);
    if (places->stacks->len >= COARSE_LIMIT && frames != &other)
        return index_of(places, &other, 1, TRUE);
    g_hash_table_insert(places->indices, stack, GUINT_TO_POINTER(places->stacks->len));
    g_ptr_array_add(places->stacks, g_steal_pointer(&stack));
    return places->stacks->len - 1;
}

static gboolean is_shown(const Frame *frame)
{
    return frame->role == ROLE_USER || frame->role == ROLE_SYSTEM || frame->role == ROLE_CALL;
}

static guint index_of_sampled(PlaceTable *places, const Stack *stack)
{
    Frame frames[PROTOCOL_PROFILE_DEPTH];
    Frame *first = frames + G_N_ELEMENTS(frames);
    guint left = stack->depth;
    for (; left > 0 && first > frames; left--) {
        const Frame *frame = &stack->frames[left - 1];
        if (!is_shown(frame))
            continue;
        *--first = *frame;
        first->line = frame == stack->user ? frame->line : 0;
    }
    if (first == frames + G_N_ELEMENTS(frames))
        *--first = stack->depth ? stack->frames[stack->depth - 1] : (Frame){.function = "??"};
    return index_of(places, first, (guint)(frames + G_N_ELEMENTS(frames) - first), stack->cut || left > 0);
}

static void keep(PlaceTable *places, Stack *stack, guint index)
{
    if (g_hash_table_size(places->kept) >= KEPT_LIMIT)
        g_hash_table_remove_all(places->kept);
    g_hash_table_insert(places->kept, stack_ref(stack), GUINT_TO_POINTER(index));
}

void place_table_keep(PlaceTable *places, Stack *stack)
{
    if (!g_hash_table_contains(places->kept, stack))
        keep(places, stack, PLACE_NONE);
}

Place place_table_find(PlaceTable *places, Stack *stack, TimeKind kind)
{
    gpointer known = NULL;
    guint index = g_hash_table_lookup_extended(places->kept, stack, NULL, &known) ? GPOINTER_TO_UINT(known)
                                                                                  : PLACE_NONE;
    if (index == PLACE_NONE)
        keep(places, stack, index = index_of_sampled(places, stack));
    return index * TIME_KIND_COUNT + kind;
}

Stack *place_table_stack(const PlaceTable *places, Place place)
{
    return places->stacks->pdata[place / TIME_KIND_COUNT];
}

Place place_table_between(PlaceTable *places, Place before, Place after, TimeKind kind)
{
    const Stack *one = before == PLACE_NONE ? NULL : place_table_stack(places, before);
    const Stack *other = after == PLACE_NONE ? NULL : place_table_stack(places, after);
    Frame frames[PROTOCOL_PROFILE_DEPTH];
    guint depth = 0;
    /* The last frame is left out: had it made the call, it would be no guess. */
    for (; one && other && depth + 1 < MIN(one->depth, other->depth) &&
           g_str_equal(one->frames[depth].function, other->frames[depth].function);
         depth++) {
        frames[depth] = one->frames[depth];
        frames[depth].line = 0;
    }
    frames[depth] = (Frame){.function = "(in the kernel)"};
    return index_of(places, frames, depth + 1, FALSE) * TIME_KIND_COUNT + kind;
}
