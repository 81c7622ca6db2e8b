#include "formats/io/unicode.h"

#include "failure.h"

#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* iconv takes the byte order from the mark, and drops it. */
static const char *marked_encoding(const input *file)
{
    if (file->size >= 4 && (memcmp(file->bytes, "\xff\xfe\0\0", 4) == 0 ||
                            memcmp(file->bytes, "\0\0\xfe\xff", 4) == 0))
        return "UTF-32";
    if (input_starts_with(file, "\xff\xfe") || input_starts_with(file, "\xfe\xff"))
        return "UTF-16";
    return NULL;
}

bool unicode_text(const input *file, span *text, char **storage)
{
    *storage = NULL;
    *text = span_of_input(file);
    const char *encoding = marked_encoding(file);
    if (!encoding)
        return true;

    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL("%s: this system cannot read %s; save the file as UTF-8", file->name, encoding);
    char *from = (char *)file->bytes;
    size_t left = file->size;
    size_t room = file->size / 2 * 3;
    char *begin = malloc(room);
    char *end = begin;
    bool ok = begin && iconv(converter, &from, &left, &end, &room) != (size_t)-1;
    iconv_close(converter);
    if (!ok) {
        free(begin);
        return FAIL("%s: byte %zu: cannot read this as %s text; save the file as UTF-8", file->name,
                    file->size - left, encoding);
    }
    *storage = begin;
    *text = (span){begin, end};
    return true;
}

bool unicode_check_text(const char *name, span text)
{
    const char *zero = memchr(text.begin, '\0', span_size(text));
    return !zero ||
           FAIL("%s: line %" PRId64 ": this is not text, or is UTF-16 without a byte-order "
                "mark; save it as UTF-8 text",
                name, span_line_number((span){text.begin, zero + 1}, zero));
}

char *unicode_mend(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *from = (char *)text;
    size_t left = strlen(text);
    size_t room = 3 * left;
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    if ((intptr_t)converter == -1)
        return NULL;
    char *mended = calloc(room + 1, 1);
    for (char *end = mended; mended && iconv(converter, &from, &left, &end, &room) == (size_t)-1;) {
        end = stpcpy(end, replacement);
        room -= strlen(replacement);
        from++;
        left--;
    }
    iconv_close(converter);
    return mended;
}
