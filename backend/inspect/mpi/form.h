/* How one kind of request is laid out. A library has several: for sends and receives, for each transport, and
 * for wildcards. Each is worked out from samples, which are requests with known values. */
#pragma once

#include "backend/inspect/mpi/specimen.h"

enum {
    WILD_SOURCE = 1,
    WILD_TAG = 2,
    WILD_KINDS = 4,
    FORM_SHAPE_LIMIT = 2 * SPECIMEN_POINTER_LIMIT,
};

typedef struct {
    const Comm *comm;  /* only while the form is worked out */
    gint32 world_rank; /* of the peer */
    gint32 context;
    gint32 peer; /* in the communicator */
    gint32 tag;
    guint wild; /* WILD_SOURCE and WILD_TAG */
    gint32 count;
    guint64 type;
    gint32 bytes;
    Specimen *specimen; /* owned */
} RequestSample;

typedef struct {
    GPtrArray
        *samples; /* of RequestSample, borrowed; NULL once it is worked out. Nothing else is of one rank */
    Field tag;
    Field peer;
    Field comm; /* the address of its object */
    Field context;
    Field bytes;
    Field count;
    Field type;
    Field connection; /* a pointer that is another for each peer, where there is no `peer` */
    Field mask;       /* where wildcards are kept apart from the values */
    guint64 masks[WILD_KINDS];
    gboolean seen[WILD_KINDS];
    guint64 shapes[FORM_SHAPE_LIMIT]; /* of each half word of the object, where all samples have the same */
} Form;

/* Where both have their tag, or no field. The two differ in nothing but tag and size. */
Field form_find_tag(const RequestSample *first, const RequestSample *second);

/* Finds the other fields, given the samples and the tag's; and lets go of the samples. */
void form_work_out(Form *form, const MpiLibrary *library);

/* The one that the specimen is of; NULL if it is like none, or like two. */
const Form *form_choose(const Form *forms, guint count, const MpiLibrary *library, const Specimen *specimen);
