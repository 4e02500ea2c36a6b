#include "backend/inspect/mpi/form.h"

enum {
    SHIFT_STEP = 4,
    NARROWEST = 16,
    WIDEST = 32,
    OTHER_WINDOW = 1 << 16, /* a distance, beyond any within a window */
};

#define SHAPE_POINTER G_MAXUINT64
#define SHAPE_VARIES (G_MAXUINT64 - 1)

typedef enum {
    VALUE_OF_TAG,
    VALUE_OF_PEER,
    VALUE_OF_CONTEXT,
    VALUE_OF_BYTES,
    VALUE_OF_COUNT,
    VALUE_OF_TYPE,
    VALUE_OF_COMM,
} Value;

static const RequestSample *sample_at(const Form *form, guint index)
{
    return index < form->samples->len ? form->samples->pdata[index] : NULL;
}

/* FALSE for a wildcard. */
static gboolean value_of(const RequestSample *sample, Value which, guint64 *value)
{
    const guint64 values[] = {sample->tag,   sample->peer, sample->context,     sample->bytes,
                              sample->count, sample->type, sample->comm->object};
    *value = values[which];
    return !(sample->wild & (which == VALUE_OF_TAG ? WILD_TAG : which == VALUE_OF_PEER ? WILD_SOURCE : 0));
}

static gboolean varies(const Form *form, Value which)
{
    guint64 last = G_MAXUINT64;
    guint64 value = 0;
    for (guint i = 0; sample_at(form, i); i++)
        if (value_of(sample_at(form, i), which, &value)) {
            if (last != G_MAXUINT64 && value != last)
                return TRUE;
            last = value;
        }
    return FALSE;
}

/* How many bits from the field's shift up hold the value in every sample; 0 if fewer than `least`. */
static guint matching_width(const Form *form, Value which, Field field, guint least)
{
    guint width = 64 - field.shift;
    for (guint i = 0; sample_at(form, i); i++) {
        guint64 value, word;
        if (!value_of(sample_at(form, i), which, &value))
            continue;
        if (!specimen_read(sample_at(form, i)->specimen, field, &word))
            return 0;
        if (word != value)
            width = MIN(width, (guint)g_bit_nth_lsf(word ^ value, -1));
        if (width < MAX(least, g_bit_storage(value)))
            return 0;
    }
    return width;
}

/* What belongs together lies together; failing that, the object's own word is the likelier. */
static guint distance(Field field, Field near)
{
    if (near.width && field.window == near.window)
        return (guint)ABS(field.offset - near.offset);
    return OTHER_WINDOW * (field.window == SPECIMEN_OWN ? 1 : 2) + (field.offset < 0);
}

static Field find_field(const Form *form, Value which, guint least, guint most)
{
    Field best = {0};
    for (Field word = {0}; specimen_next_word(sample_at(form, 0)->specimen, &word);) {
        if (best.width && distance(word, form->tag) >= distance(best, form->tag))
            continue;
        for (Field field = word; field.shift + least <= 64; field.shift += SHIFT_STEP) {
            const guint width = matching_width(form, which, field, least);
            if (width) {
                best = field;
                best.width = MIN(width, most);
                break;
            }
        }
    }
    return best;
}

static Field find_varying(const Form *form, Value which, guint least, guint most)
{
    return varies(form, which) ? find_field(form, which, least, most) : (Field){0};
}

Field form_find_tag(const RequestSample *first, const RequestSample *second)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_ptr_array_add(samples, (gpointer)first);
    g_ptr_array_add(samples, (gpointer)second);
    return find_field(&(Form){.samples = samples}, VALUE_OF_TAG, NARROWEST, WIDEST);
}

/* Whether each wildcard shows in the field itself, as the number that the program gave. */
static gboolean shows_wildcards(const Form *form, Field field, guint wild, gint32 number)
{
    guint64 value = 0;
    for (guint i = 0; field.width && sample_at(form, i); i++)
        if (sample_at(form, i)->wild & wild &&
            !(specimen_read(sample_at(form, i)->specimen, field, &value) &&
              value == ((guint64)number & G_MAXUINT64 >> (64 - field.width))))
            return FALSE;
    return TRUE;
}

/* Whether the word is the same for samples of one key, and different for those of different keys. */
static gboolean follows(const Form *form, Field word, const gint32 *keys)
{
    g_autofree guint64 *values = g_new(guint64, form->samples->len);
    for (guint i = 0; sample_at(form, i); i++) {
        if (!specimen_read(sample_at(form, i)->specimen, word, &values[i]))
            return FALSE;
        for (guint j = 0; j < i; j++)
            if ((values[i] == values[j]) != (keys[i] == keys[j]))
                return FALSE;
    }
    return TRUE;
}

static Field find_follower(const Form *form, const MpiLibrary *library, const gint32 *keys, gboolean pointer)
{
    Field best = {0};
    const Specimen *first = sample_at(form, 0)->specimen;
    for (Field word = {0}; specimen_next_word(first, &word);) {
        guint64 value = 0;
        if ((!best.width || distance(word, form->tag) < distance(best, form->tag)) &&
            specimen_read(first, word, &value) && replica_is_data(library->replica, value) == pointer &&
            follows(form, word, keys))
            best = word;
    }
    return best;
}

static void find_mask(Form *form, const MpiLibrary *library)
{
    g_autofree gint32 *keys = g_new(gint32, form->samples->len);
    for (guint i = 0; sample_at(form, i); i++)
        keys[i] = (gint32)sample_at(form, i)->wild;
    form->mask = find_follower(form, library, keys, FALSE);
    for (guint i = 0; sample_at(form, i); i++)
        specimen_read(sample_at(form, i)->specimen, form->mask, &form->masks[keys[i]]);
    if (!form->mask.width)
        form->tag = form->peer = (Field){0};
}

static void find_connection(Form *form, const MpiLibrary *library)
{
    g_autofree gint32 *keys = g_new(gint32, form->samples->len);
    gboolean several = FALSE;
    for (guint i = 0; sample_at(form, i); i++) {
        keys[i] = sample_at(form, i)->world_rank;
        several |= keys[i] != keys[0];
    }
    if (several && !form->seen[WILD_SOURCE])
        form->connection = find_follower(form, library, keys, TRUE);
}

/* Half a word. All pointers to data are alike, and one to code counts from its mapping, as in any other rank.
 */
static guint64 shape_at(const MpiLibrary *library, const Specimen *specimen, guint index)
{
    guint64 value = 0;
    const gint offset = (gint)(index / 2 * sizeof value) - (gint)library->request_head;
    specimen_read(specimen, (Field){SPECIMEN_OWN, offset, 0, 64}, &value);
    if (value > G_MAXUINT32 && replica_is_data(library->replica, value))
        return SHAPE_POINTER;
    const Mapping *code = value > G_MAXUINT32 ? target_mapping_at(library->original, value) : NULL;
    return (code ? value - code->start : value) >> index % 2 * WIDEST & G_MAXUINT32;
}

static void find_shapes(Form *form, const MpiLibrary *library)
{
    for (guint index = 0; index < FORM_SHAPE_LIMIT; index++) {
        guint64 *shape = &form->shapes[index];
        *shape = shape_at(library, sample_at(form, 0)->specimen, index);
        for (guint i = 1; *shape != SHAPE_VARIES && sample_at(form, i); i++)
            *shape = shape_at(library, sample_at(form, i)->specimen, index) == *shape ? *shape : SHAPE_VARIES;
    }
}

/* Then the rank's own number, which lies in many places, would pass for the peer. */
static gboolean is_all_with_itself(const Form *form)
{
    for (guint i = 0; sample_at(form, i); i++)
        if (sample_at(form, i)->wild & WILD_SOURCE ||
            sample_at(form, i)->peer != sample_at(form, i)->comm->rank)
            return FALSE;
    return TRUE;
}

void form_work_out(Form *form, const MpiLibrary *library)
{
    const guint handle_width = 8 * library->family->handle_size;
    for (guint i = 0; sample_at(form, i); i++)
        form->seen[sample_at(form, i)->wild] = TRUE;
    if (form->tag.width)
        form->tag.width = MIN(matching_width(form, VALUE_OF_TAG, form->tag, NARROWEST), WIDEST);
    form->peer = is_all_with_itself(form) ? (Field){0} : find_varying(form, VALUE_OF_PEER, NARROWEST, WIDEST);
    form->context = find_varying(form, VALUE_OF_CONTEXT, NARROWEST, NARROWEST);
    form->bytes = find_varying(form, VALUE_OF_BYTES, WIDEST, 64);
    form->count = find_varying(form, VALUE_OF_COUNT, WIDEST, WIDEST);
    form->type = find_varying(form, VALUE_OF_TYPE, handle_width, handle_width);
    form->comm = find_field(form, VALUE_OF_COMM, 64, 64);
    if (form->comm.window != SPECIMEN_OWN && !varies(form, VALUE_OF_COMM))
        form->comm = (Field){0};
    if (!shows_wildcards(form, form->tag, WILD_TAG, library->family->any_tag) ||
        !shows_wildcards(form, form->peer, WILD_SOURCE, library->family->any_source))
        find_mask(form, library);
    if (!form->peer.width)
        find_connection(form, library);
    find_shapes(form, library);
    g_clear_pointer(&form->samples, g_ptr_array_unref);
}

/* Whether these shapes have most of what was written in all the samples. The rest may be left from earlier
 * use. */
static gboolean fits(const Form *form, const guint64 *shapes)
{
    guint set = 0;
    guint differing = 0;
    for (guint i = 0; i < FORM_SHAPE_LIMIT; i++)
        if (form->shapes[i] && form->shapes[i] != SHAPE_VARIES) {
            set++;
            differing += shapes[i] != form->shapes[i];
        }
    return 2 * differing <= set;
}

/* In what tells the two apart. */
static gboolean is_more_like(const Form *form, const Form *other, const guint64 *shapes)
{
    gint lead = 0;
    for (guint i = 0; i < FORM_SHAPE_LIMIT; i++)
        if (form->shapes[i] != SHAPE_VARIES && other->shapes[i] != SHAPE_VARIES)
            lead += (shapes[i] == form->shapes[i]) - (shapes[i] == other->shapes[i]);
    return lead > 0;
}

/* UCX's flags tell a request's kind, and that of a blocking call is little like the samples. */
const Form *form_choose(const Form *forms, guint count, const MpiLibrary *library, const Specimen *specimen)
{
    guint64 shapes[FORM_SHAPE_LIMIT];
    for (guint i = 0; i < FORM_SHAPE_LIMIT; i++)
        shapes[i] = shape_at(library, specimen, i);
    for (guint i = 0; i < count; i++) {
        gboolean best = TRUE;
        for (guint j = 0; best && j < count; j++)
            best = i == j || is_more_like(&forms[i], &forms[j], shapes);
        if (best)
            return library->ucx.pool || fits(&forms[i], shapes) ? &forms[i] : NULL;
    }
    return NULL;
}
