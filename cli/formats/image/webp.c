/* WebP through libwebp. Each frame of an animation is an image, as a viewer would show it. */
#include "formats/image/codec.h"

#include "failure.h"

#include <string.h>
#include <webp/decode.h>
#include <webp/demux.h>

static bool cannot_decode(const input *file)
{
    return FAIL("%s: cannot decode this WebP (it is damaged or cut short); copy or save it again",
                file->name);
}

static int orientation_of(const WebPDemuxer *chunks)
{
    static const char prefix[6] = "Exif\0"; /* which some writers keep from JPEG */
    WebPChunkIterator exif;
    if (!WebPDemuxGetChunk(chunks, "EXIF", 1, &exif))
        return 1;
    size_t skipped =
        exif.chunk.size >= sizeof prefix && memcmp(exif.chunk.bytes, prefix, sizeof prefix) == 0
            ? sizeof prefix
            : 0;
    int orientation = exif_orientation(exif.chunk.bytes + skipped, exif.chunk.size - skipped);
    WebPDemuxReleaseChunkIterator(&exif);
    return orientation;
}

static bool read_frame(const input *file, const image_sink *sink,
                       const WebPBitstreamFeatures *features, WebPAnimDecoder *decoder)
{
    image_stack stack = {.has_alpha = features->has_alpha};
    uint8_t *canvas = NULL;
    int milliseconds;
    bool ok = image_allocate(file, sink, FERRY_UINT8, features->height, features->width,
                             3 + stack.has_alpha, &stack) &&
              (WebPAnimDecoderGetNext(decoder, &canvas, &milliseconds) || cannot_decode(file));
    ferry_array shown = image_packed(canvas, FERRY_UINT8, 1, features->height, features->width, 4);
    shown.shape[AXIS_CHANNEL] = 3 + stack.has_alpha;
    ok = ok && succeeded(ferry_array_copy(&shown, &stack.pixels));
    return image_deliver(sink, ok, stack, orientation_of(WebPAnimDecoderGetDemuxer(decoder)));
}

bool image_decode_webp(const input *file, const image_sink *sink)
{
    WebPBitstreamFeatures features;
    if (WebPGetFeatures(file->bytes, file->size, &features) != VP8_STATUS_OK)
        return cannot_decode(file);
    WebPAnimDecoder *decoder = WebPAnimDecoderNew(&(WebPData){file->bytes, file->size}, NULL);
    bool ok = (decoder && WebPAnimDecoderHasMoreFrames(decoder)) || cannot_decode(file);
    while (ok && WebPAnimDecoderHasMoreFrames(decoder))
        ok = read_frame(file, sink, &features, decoder);
    WebPAnimDecoderDelete(decoder);
    return ok;
}
