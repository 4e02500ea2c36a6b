/* Lines of the protocol, in both directions. */
#include "backend/protocol/message.h"
#include "backend/protocol/protocol.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(Decoder) decoder = decoder_new(PROTOCOL_STACK_LIMIT);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        message_free(message_parse(decoder, *line, strlen(*line)));
        g_autoptr(Request) request = request_parse(*line, NULL);
        g_autofree char *written = request ? request_format(request) : NULL;
        g_autoptr(Request) again = request ? request_parse(written, NULL) : NULL;
        g_assert_true(!request || again);
    }
    return 0;
}
