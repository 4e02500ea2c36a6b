#include "backend/transport/openssh/key_agent.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    LIST_REQUEST = 11,
    LIST_ANSWER = 12,
    SIGN_REQUEST = 13,
    SIGN_ANSWER = 14,
    RSA_SHA2_512 = 4,
    ANSWER_LIMIT = 256 << 10,
    LIST_SECONDS = 1,
    SIGN_SECONDS = 5,
};

static int connect_to(const char *path, int seconds)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {.tv_sec = seconds};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

static GBytes *exchange(int fd, const GByteArray *request, guint8 expected)
{
    g_autoptr(GByteArray) framed = g_byte_array_new();
    wire_put_string(framed, request->data, request->len);
    guint8 head[sizeof(guint32) + 1];
    if (send(fd, framed->data, framed->len, MSG_NOSIGNAL) != (gssize)framed->len ||
        recv(fd, head, sizeof head, MSG_WAITALL) != (gssize)sizeof head || head[sizeof(guint32)] != expected)
        return NULL;
    guint32 size = wire_take_number(&(Slice){head, sizeof head}) - 1;
    if (size > ANSWER_LIMIT)
        return NULL;
    g_autofree guint8 *body = g_malloc(size);
    if (recv(fd, body, size, MSG_WAITALL) != (gssize)size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&body), size);
}

/* The answer without its type, if that is the expected one. */
static GBytes *ask(const char *path, const GByteArray *request, guint8 expected, int seconds)
{
    int fd = connect_to(path, seconds);
    if (fd < 0)
        return NULL;
    GBytes *answer = exchange(fd, request, expected);
    close(fd);
    return answer;
}

static GByteArray *request_of(guint8 type)
{
    return g_byte_array_append(g_byte_array_new(), &type, 1);
}

GPtrArray *key_agent_list(const char *socket_path)
{
    g_autoptr(GByteArray) request = request_of(LIST_REQUEST);
    g_autoptr(GBytes) answer = ask(socket_path, request, LIST_ANSWER, LIST_SECONDS);
    if (!answer)
        return NULL;
    GPtrArray *keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    Slice rest = slice_of(answer);
    wire_take_number(&rest);
    for (Slice key; (key = wire_take_string(&rest)).bytes; wire_take_string(&rest))
        g_ptr_array_add(keys, g_bytes_new(key.bytes, key.length));
    return keys;
}

GBytes *key_agent_sign(const char *socket_path, GBytes *public_key, Slice message)
{
    g_autoptr(GByteArray) request = request_of(SIGN_REQUEST);
    Slice key = slice_of(public_key);
    wire_put_string(request, key.bytes, key.length);
    wire_put_string(request, message.bytes, message.length);
    wire_put_number(request, slice_is(key_type(public_key), "ssh-rsa") ? RSA_SHA2_512 : 0);
    g_autoptr(GBytes) answer = ask(socket_path, request, SIGN_ANSWER, SIGN_SECONDS);
    if (!answer)
        return NULL;
    Slice rest = slice_of(answer);
    Slice wrapped = wire_take_string(&rest);
    wire_take_string(&wrapped);
    Slice signature = wire_take_string(&wrapped);
    return signature.bytes ? g_bytes_new(signature.bytes, signature.length) : NULL;
}
