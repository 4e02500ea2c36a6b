#include "backend/inspect/mpi/form.h"

enum {
    SHIFT_STEP = 4,
    NARROWEST = 16,
    WIDEST = 32,
    OTHER_WINDOW = 1 << 16, /* a distance, beyond any within a window */
};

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

void form_work_out(Form *form, const MpiLibrary *library)
{
    const guint handle_width = 8 * library->family->handle_size;
    for (guint i = 0; sample_at(form, i); i++)
        form->seen[sample_at(form, i)->wild] = TRUE;
    if (form->tag.width)
        form->tag.width = MIN(matching_width(form, VALUE_OF_TAG, form->tag, NARROWEST), WIDEST);
    form->peer = find_varying(form, VALUE_OF_PEER, NARROWEST, WIDEST);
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
}

/* Half a word, with all pointers alike. */
static guint64 shape_at(const MpiLibrary *library, const Specimen *specimen, Field word, guint shift)
{
    guint64 value = 0;
    specimen_read(specimen, word, &value);
    return replica_is_data(library->replica, value) ? G_MAXUINT64 : value >> shift & G_MAXUINT32;
}

static gboolean common_shape(const Form *form, const MpiLibrary *library, Field word, guint shift,
                             guint64 *shape)
{
    *shape = shape_at(library, sample_at(form, 0)->specimen, word, shift);
    for (guint i = 1; sample_at(form, i); i++)
        if (shape_at(library, sample_at(form, i)->specimen, word, shift) != *shape)
            return FALSE;
    return TRUE;
}

gint form_compare(const Form *first, const Form *second, const MpiLibrary *library, const Specimen *specimen)
{
    gint lead = 0;
    for (Field word = {SPECIMEN_OWN, 0, 0, 64}; word.offset < (gint)library->request_size; word.offset += 8)
        for (guint shift = 0; shift < 64; shift += WIDEST) {
            guint64 a, b;
            if (!common_shape(first, library, word, shift, &a) ||
                !common_shape(second, library, word, shift, &b))
                continue;
            const guint64 shape = shape_at(library, specimen, word, shift);
            lead += (shape == a) - (shape == b);
        }
    return lead;
}
