#include "backend/inspect/mpi/places.h"

#include "backend/inspect/unwind/processor.h"

enum {
    WORD = (int)sizeof(guint64),
    FRAME_SIZE_LIMIT = 2048,
    PUSHED_SIZE = 6 * WORD, /* the arguments that a caller passes on the stack */
    OBJECT_BEFORE = 128,
    OBJECT_AFTER = 640,
    OBJECT_HEAD = 32,
    DIRECT = G_MININT16,
    SMALL_BYTES = 4096,
    LARGE_BYTES = 128 * 1024,
};

/* A slot may hold what an earlier callee left there, unless it is in the outermost frame. */
enum {
    WEIGHT_INNER_SLOT = 1,
    WEIGHT_OBJECT = 2,
    WEIGHT_REGISTER = 6,
};

typedef struct {
    gint32 slot;   /* bytes from the frame's stack pointer; below 0, a saved register */
    gint16 offset; /* in the object that it points to, or DIRECT */
} Place;

/* Of one argument in one frame. */
typedef struct {
    GArray *places; /* NULL until a replay has come here */
    gint64 first;
    gboolean varied;
    gboolean wild;   /* a wildcard was among the values */
    gboolean small;  /* so was a small size */
    gboolean large;  /* and a large one, which a collective would split */
    gboolean marked; /* and a communicator other than the world, which no code knows by itself */
} Evidence;

struct Places {
    Evidence evidence[CALL_DEPTH_LIMIT][ARGUMENT_LIMIT];
    gboolean collective;
};

Places *places_new(void)
{
    return g_new0(Places, 1);
}

void places_free(Places *places)
{
    for (guint frame = 0; frame < CALL_DEPTH_LIMIT; frame++)
        for (guint argument = 0; argument < ARGUMENT_LIMIT; argument++)
            g_clear_pointer(&places->evidence[frame][argument].places, g_array_unref);
    g_free(places);
}

static gboolean is_handle(Argument argument)
{
    return argument == ARGUMENT_COMM || argument == ARGUMENT_SEND_TYPE || argument == ARGUMENT_RECEIVE_TYPE;
}

static gboolean is_size(Argument argument)
{
    return argument == ARGUMENT_SEND_COUNT || argument == ARGUMENT_SEND_TYPE ||
           argument == ARGUMENT_SEND_BYTES;
}

static gboolean is_wide(const MpiLibrary *library, Argument argument)
{
    return argument == ARGUMENT_COMM_OBJECT || argument == ARGUMENT_REQUESTS ||
           (is_handle(argument) && library->family->handle_size == WORD);
}

static gint64 narrow(const MpiLibrary *library, Argument argument, guint64 word)
{
    return is_wide(library, argument) ? (gint64)word
           : is_handle(argument)      ? (gint64)(guint32)word
                                      : (gint32)word;
}

static guint64 slot_word(const MpiLibrary *library, const FrameSite *site, gint32 slot)
{
    return slot < 0 ? site->saved[-1 - slot] : replica_word(library->replica, site->sp + slot);
}

static gint64 value_at(const MpiLibrary *library, const FrameSite *site, Argument argument, Place place)
{
    if (place.slot < 0 && !(site->saved_known >> (-1 - place.slot) & 1))
        return ARGUMENT_NONE;
    guint64 word = slot_word(library, site, place.slot);
    Target *memory = replica_memory(library->replica);
    if (place.offset != DIRECT && !(replica_is_data(library->replica, word) &&
                                    memory->read(memory, word + place.offset, &word, sizeof word)))
        return ARGUMENT_NONE;
    return narrow(library, argument, word);
}

static void add_if_held(Evidence *evidence, const MpiLibrary *library, const Arguments *arguments,
                        guint64 word, Place place)
{
    for (Argument argument = 0; argument < ARGUMENT_LIMIT; argument++)
        if (evidence[argument].places && narrow(library, argument, word) == arguments->of[argument])
            g_array_append_val(evidence[argument].places, place);
}

static void search_object(Evidence *evidence, const MpiLibrary *library, const Arguments *arguments,
                          gint32 slot, guint64 object)
{
    guint8 bytes[OBJECT_BEFORE + OBJECT_AFTER + WORD];
    Target *memory = replica_memory(library->replica);
    if (!replica_is_data(library->replica, object) ||
        !memory->read(memory, object - OBJECT_BEFORE, bytes, sizeof bytes))
        return;
    for (gint at = 0; at < OBJECT_BEFORE + OBJECT_AFTER; at += sizeof(gint32)) {
        guint64 word = 0;
        memcpy(&word, bytes + at, sizeof word);
        add_if_held(evidence, library, arguments, word, (Place){slot, (gint16)(at - OBJECT_BEFORE)});
    }
}

static gint32 count_saved_registers(void)
{
    gint32 count = 0;
    for (guint i = 0; i < REGISTER_COUNT; i++)
        count += register_is_callee_saved(i) != 0;
    return count;
}

/* A pointer into the stack is not followed: the frames there are searched by themselves, and what lies
 * between or above them is not the same in the real call. */
static void search_frame(Evidence *evidence, const MpiLibrary *library, const CallFrames *frames, guint frame,
                         const Arguments *arguments)
{
    const FrameSite *site = &frames->sites[frame];
    const guint64 end = frame ? frames->sites[frame - 1].sp : frames->base + PUSHED_SIZE;
    const guint64 lowest = frames->sites[frames->depth - 1].sp - OBJECT_AFTER;
    for (gint32 slot = -count_saved_registers(); slot < (gint32)MIN(end - site->sp, FRAME_SIZE_LIMIT);
         slot += slot < 0 ? 1 : (gint32)sizeof(gint32)) {
        const guint64 word = slot_word(library, site, slot);
        add_if_held(evidence, library, arguments, word, (Place){slot, DIRECT});
        if ((slot < 0 || slot % WORD == 0) && (word < lowest || word > frames->base + PUSHED_SIZE))
            search_object(evidence, library, arguments, slot, word);
    }
}

/* An object that the real call points to as well is not the call's own. Far into it, the replay may have
 * filled a cache, or a neighbour on the heap, that the real call never wrote. */
static gboolean is_chance(const MpiLibrary *library, const FrameSite *site, const FrameSite *real,
                          Argument argument, Place place)
{
    return argument > ARGUMENT_COMM_OBJECT && place.offset != DIRECT &&
           (place.offset < 0 || place.offset >= OBJECT_HEAD) &&
           slot_word(library, site, place.slot) == slot_word(library, real, place.slot);
}

static void weed(Evidence *evidence, const MpiLibrary *library, const FrameSite *site, const FrameSite *real,
                 Argument argument, gint64 value)
{
    guint kept = 0;
    for (guint i = 0; i < evidence->places->len; i++) {
        const Place place = g_array_index(evidence->places, Place, i);
        if (value_at(library, site, argument, place) == value &&
            !is_chance(library, site, real, argument, place))
            g_array_index(evidence->places, Place, kept++) = place;
    }
    g_array_set_size(evidence->places, kept);
}

static void note(Evidence *evidence, const MpiLibrary *library, const Arguments *arguments, Argument argument)
{
    const gint64 value = arguments->of[argument];
    /* Handles differ from rank to rank, so that only the kind of a communicator says that it has varied. */
    evidence->varied |= value != evidence->first && argument > ARGUMENT_COMM_OBJECT;
    evidence->marked |= (guint64)arguments->of[ARGUMENT_COMM] != library_comm(library, 0)->handle;
    evidence->wild |= value < 0;
    evidence->small |= arguments->of[ARGUMENT_SEND_BYTES] <= SMALL_BYTES;
    evidence->large |= arguments->of[ARGUMENT_SEND_BYTES] >= LARGE_BYTES;
}

void places_learn(Places *places, const MpiLibrary *library, const CallFrames *frames, const CallFrames *real,
                  const Arguments *arguments)
{
    places->collective = arguments->of[ARGUMENT_SEND_PEER] == ARGUMENT_NONE;
    for (guint frame = 0; frame < frames->depth; frame++) {
        Evidence *all = places->evidence[frame];
        const gboolean is_new = !all[ARGUMENT_COMM].places && !all[ARGUMENT_REQUESTS].places;
        for (Argument argument = 0; argument < ARGUMENT_LIMIT; argument++) {
            if (arguments->of[argument] == ARGUMENT_NONE)
                continue;
            if (is_new)
                all[argument] = (Evidence){g_array_new(FALSE, FALSE, sizeof(Place)), arguments->of[argument]};
            weed(&all[argument], library, &frames->sites[frame], &real->sites[frame], argument,
                 arguments->of[argument]);
            note(&all[argument], library, arguments, argument);
        }
        if (is_new)
            search_frame(all, library, frames, frame, arguments);
    }
}

static gboolean has_only_the_world(const MpiLibrary *library)
{
    return library->comms->len <= 2;
}

/* A wildcard may be kept as 0 beside a mask, so the outermost frame at least must have seen one. */
static gboolean is_enough(const Places *places, const MpiLibrary *library, guint frame, Argument argument)
{
    const Evidence *evidence = &places->evidence[frame][argument];
    if (argument <= ARGUMENT_COMM_OBJECT)
        return evidence->marked || (places->collective && has_only_the_world(library));
    if (argument == ARGUMENT_RECEIVE_PEER || argument == ARGUMENT_RECEIVE_TAG)
        return evidence->varied && places->evidence[0][argument].wild;
    return evidence->varied &&
           (!places->collective || !is_size(argument) || (evidence->small && evidence->large));
}

static void cast(Ballot *ballot, gint64 value, guint weight)
{
    ballot->total += weight;
    ballot->disputed |= weight > WEIGHT_INNER_SLOT && ballot->firm && ballot->firm_value != value;
    if (weight > WEIGHT_INNER_SLOT) {
        ballot->firm = TRUE;
        ballot->firm_value = value;
    }
    for (guint i = 0; i < G_N_ELEMENTS(ballot->values); i++)
        if (ballot->weights[i] == 0 || ballot->values[i] == value) {
            ballot->values[i] = value;
            ballot->weights[i] += weight;
            return;
        }
}

void places_vote(const Places *places, const MpiLibrary *library, const CallFrames *frames, guint depth,
                 Argument argument, ValueCheck *check, gpointer data, Ballot *ballot)
{
    for (guint frame = 0; frame < depth; frame++) {
        const GArray *all = places->evidence[frame][argument].places;
        for (guint i = 0; all && is_enough(places, library, frame, argument) && i < all->len; i++) {
            const Place place = g_array_index(all, Place, i);
            gint64 value = value_at(library, &frames->sites[frame], argument, place);
            if (value != ARGUMENT_NONE && check(&value, data))
                cast(ballot, value,
                     place.offset != DIRECT         ? WEIGHT_OBJECT
                     : place.slot < 0 || frame == 0 ? WEIGHT_REGISTER
                                                    : WEIGHT_INNER_SLOT);
        }
    }
}

gint64 ballot_winner(const Ballot *ballot)
{
    for (guint i = 0; i < G_N_ELEMENTS(ballot->values); i++)
        if (3 * ballot->weights[i] > 2 * ballot->total)
            return ballot->values[i];
    return ARGUMENT_NONE;
}
