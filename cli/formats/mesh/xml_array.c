#include "formats/mesh/xml_array.h"

#include "failure.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* Compressors. Each says whether a block unpacks to exactly `size` bytes. */

struct xml_compressor {
    const char *name;
    uint64_t best_ratio; /* that the format allows, which bounds what a header may claim */
    bool (*unpack)(const uint8_t *packed, size_t packed_size, uint8_t *bytes, size_t size);
};

static bool unpack_zlib(const uint8_t *packed, size_t packed_size, uint8_t *bytes, size_t size)
{
    uLongf written = size;
    return uncompress(bytes, &written, packed, packed_size) == Z_OK && written == size;
}

static bool unpack_lz4(const uint8_t *packed, size_t packed_size, uint8_t *bytes, size_t size)
{
    return packed_size <= INT_MAX && size <= INT_MAX &&
           LZ4_decompress_safe((const char *)packed, (char *)bytes, (int)packed_size, (int)size) ==
               (int)size;
}

static bool unpack_lzma(const uint8_t *packed, size_t packed_size, uint8_t *bytes, size_t size)
{
    uint64_t memory_limit = 128 << 20; /* twice the dictionary of the highest level */
    size_t read = 0;
    size_t written = 0;
    return lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed, &read, packed_size, bytes,
                                     &written, size) == LZMA_OK &&
           written == size;
}

const xml_compressor *xml_compressor_named(const char *name)
{
    static const xml_compressor compressors[] = {
        {"vtkZLibDataCompressor", 1032, unpack_zlib},
        {"vtkLZ4DataCompressor", 256, unpack_lz4},
        {"vtkLZMADataCompressor", 8192, unpack_lzma},
    };
    for (size_t i = 0; i < sizeof compressors / sizeof *compressors; i++)
        if (strcmp(name, compressors[i].name) == 0)
            return &compressors[i];
    return NULL;
}

/* A source of bytes. Writers differ on whether a header and its data are one run of base64 or two,
 * so padding may end any group of four digits. */

typedef struct source {
    const xml_encoding *encoding;
    const xml_totals *totals;
    span rest;
    bool base64;
    unsigned bits; /* decoded but not yet taken */
    int bit_count;
} source;

static bool cut_short(void)
{
    return FAIL("the data ends early; the file is damaged or cut short, so save it again");
}

/* Each digit's value plus one, and zero for any other character. */
static void fill_digit_table(uint8_t table[256])
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    memset(table, 0, 256);
    for (int i = 0; i < 64; i++)
        table[(uint8_t)digits[i]] = (uint8_t)(i + 1);
}

static bool decode_base64(source *from, uint8_t *bytes, uint64_t size)
{
    uint8_t table[256];
    fill_digit_table(table);
    source s = *from; /* a copy, which writing bytes cannot alias */
    for (uint64_t done = 0; done < size;) {
        if (span_size(s.rest) == 0 || *s.rest.begin == '<')
            return cut_short();
        char c = *s.rest.begin++;
        unsigned digit = table[(uint8_t)c];
        if (digit) {
            s.bits = s.bits << 6 | (digit - 1);
            s.bit_count += 6;
        } else if (c == '=') {
            s.bit_count = 0;
        } else if (!is_space(c)) {
            return FAIL("the data is not base64; the file is damaged, so save it again");
        }
        if (s.bit_count >= 8) {
            s.bit_count -= 8;
            bytes[done++] = (uint8_t)(s.bits >> s.bit_count);
        }
    }
    *from = s;
    return true;
}

/* The caller frees `*bytes`, whatever the outcome. */
static bool take_bytes(source *from, uint64_t size, uint8_t **bytes)
{
    if (size > span_size(from->rest))
        return cut_short();
    *bytes = calloc(size + 1, 1);
    if (!*bytes)
        return FAIL("out of memory for %" PRIu64 " bytes; use a smaller mesh", size);
    if (from->base64)
        return decode_base64(from, *bytes, size);
    memcpy(*bytes, from->rest.begin, size);
    from->rest.begin += size;
    return true;
}

static bool take_sizes(source *from, uint64_t count, numbers *sizes)
{
    const xml_encoding *encoding = from->encoding;
    ferry_type type = encoding->header_bytes == 8 ? FERRY_UINT64 : FERRY_UINT32;
    uint8_t *bytes = NULL;
    bool ok = take_bytes(from, count * (uint64_t)encoding->header_bytes, &bytes) &&
              numbers_from_bytes(sizes, (int64_t)count, type, bytes, encoding->big_endian);
    free(bytes);
    return ok;
}

static bool check_size(double found, uint64_t size)
{
    return found == (double)size ||
           FAIL("the data has %.15g bytes where the piece's counts call for %" PRIu64
                "; check them, header_type and byte_order",
                found, size);
}

/* Plain data follows its size. */
static bool take_plain(source *from, uint64_t size, uint8_t **bytes)
{
    numbers header = {0};
    bool ok = take_sizes(from, 1, &header) && check_size(header.values[0], size) &&
              take_bytes(from, size, bytes);
    numbers_free(&header);
    return ok;
}

static bool unpack_blocks(source *from, const numbers *packed_sizes, uint64_t block_size,
                          uint64_t size, uint8_t **bytes)
{
    const xml_compressor *compressor = from->encoding->compressor;
    double packed_total = 0;
    for (int64_t i = 0; i < packed_sizes->count; i++)
        packed_total += packed_sizes->values[i];
    if (packed_total > (double)span_size(from->rest))
        return cut_short();
    if (size / compressor->best_ratio > (uint64_t)packed_total)
        return FAIL("%.15g compressed bytes cannot hold %" PRIu64 "; the file is damaged, so save "
                    "it again",
                    packed_total, size);
    if (!numbers_check_room(from->totals->numbers))
        return false;
    *bytes = malloc(size);
    if (!*bytes)
        return FAIL("out of memory for %" PRIu64 " bytes; use a smaller mesh", size);

    bool ok = true;
    for (int64_t i = 0; ok && i < packed_sizes->count; i++) {
        uint64_t done = (uint64_t)i * block_size;
        uint64_t packed_size = (uint64_t)packed_sizes->values[i];
        uint64_t block = i + 1 < packed_sizes->count ? block_size : size - done;
        uint8_t *packed = NULL;
        ok = take_bytes(from, packed_size, &packed) &&
             (compressor->unpack(packed, packed_size, *bytes + done, block) ||
              FAIL("compressed block %" PRId64 " is damaged; save the file again", i));
        free(packed);
    }
    return ok;
}

/* Compressed data follows the number of its blocks, the size of one, the size of the last (or 0 if
 * it is full), and the compressed size of each. */
static bool take_compressed(source *from, uint64_t size, uint8_t **bytes)
{
    numbers header = {0};
    if (!take_sizes(from, 3, &header))
        return false;
    double blocks = header.values[0];
    double block_size = header.values[1];
    double last_size = header.values[2] > 0 ? header.values[2] : block_size;
    bool ok = check_size(blocks > 0 ? (blocks - 1) * block_size + last_size : 0, size) &&
              (blocks <= (double)span_size(from->rest) || cut_short()) &&
              take_sizes(from, (uint64_t)blocks, &header) &&
              unpack_blocks(from, &header, blocks > 1 ? (uint64_t)block_size : size, size, bytes);
    numbers_free(&header);
    return ok;
}

static bool decode_text(span text, ferry_type type, int64_t count, numbers *result)
{
    if (!numbers_from_text(result, count, type, &text))
        return false;
    if (span_size(span_take_word(&text)) > 0)
        return FAIL("there are more than the %" PRId64 " numbers that the piece's counts call for; "
                    "correct them",
                    count);
    return true;
}

static bool decode_bytes(source *from, ferry_type type, int64_t count, numbers *result)
{
    const xml_encoding *encoding = from->encoding;
    uint64_t size = (uint64_t)(count * ferry_type_bytes(type));
    uint8_t *bytes = NULL;
    bool ok = (encoding->compressor ? take_compressed : take_plain)(from, size, &bytes) &&
              numbers_from_bytes(result, count, type, bytes, encoding->big_endian);
    free(bytes);
    return ok;
}

/* Two arrays may share their data. If any number could, a small file could be of any size. */
static bool decode_appended(const xml_array *array, const xml_encoding *encoding, int64_t count,
                            xml_totals *totals, numbers *result)
{
    span all = encoding->appended;
    if ((uint64_t)array->offset >= span_size(all))
        return cut_short();
    span rest = {all.begin + array->offset, all.end};
    source from = {encoding, totals, rest, .base64 = encoding->appended_in_base64};
    if (!decode_bytes(&from, array->type, count, result))
        return false;
    totals->appended_bytes += span_size(rest) - span_size(from.rest);
    return totals->appended_bytes <= 2 * span_size(all) ||
           FAIL("the arrays claim more data than is appended; correct their offsets");
}

bool xml_array_decode(const xml_array *array, const xml_encoding *encoding, int64_t count,
                      xml_totals *totals, numbers *result)
{
    totals->numbers += (double)count;
    if (count == 0)
        return numbers_allocate(result, 0);
    if (array->format == XML_APPENDED)
        return decode_appended(array, encoding, count, totals, result);
    span text = array->text ? (span){array->text, array->text + array->text_size} : span_of("");
    if (array->format == XML_ASCII)
        return decode_text(text, array->type, count, result);
    return decode_bytes(&(source){encoding, totals, text, .base64 = true}, array->type, count,
                        result);
}
