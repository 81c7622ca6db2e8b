#include "formats/io/unicode.h"

#include "failure.h"

#include <iconv.h>
#include <stdlib.h>

/* Without a mark, UTF-16 shows in the zero halves of its first two characters. */
static const char *wide_encoding(const input *file)
{
    const uint8_t *b = file->bytes;
    if (file->size < 4)
        return NULL;
    if (input_starts_with(file, "\xff\xfe") || (b[0] && !b[1] && b[2] && !b[3]))
        return "UTF-16LE";
    if (input_starts_with(file, "\xfe\xff") || (!b[0] && b[1] && !b[2] && b[3]))
        return "UTF-16BE";
    return NULL;
}

bool unicode_text(const input *file, span *text, char **storage)
{
    *storage = NULL;
    *text = span_of_input(file);
    const char *encoding = wide_encoding(file);
    if (!encoding)
        return true;

    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL("%s: this system cannot read %s; save the file as UTF-8", file->name, encoding);
    char *source = (char *)file->bytes;
    size_t left = file->size;
    size_t room = file->size / 2 * 3;
    char *begin = malloc(room);
    char *end = begin;
    bool ok = begin && iconv(converter, &source, &left, &end, &room) != (size_t)-1;
    iconv_close(converter);
    if (!ok) {
        free(begin);
        return FAIL("%s: byte %zu: cannot read this as %s text; save the file as UTF-8", file->name,
                    file->size - left, encoding);
    }
    *storage = begin;
    *text = span_of_input(&(input){.bytes = (uint8_t *)begin, .size = (size_t)(end - begin)});
    return true;
}
