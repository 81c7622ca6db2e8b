/* Stands in for each format whose library was not found when the program was built. */
#include "failure.h"
#include "formats/image/codec.h"
#include "formats/mesh/readers.h"
#include "formats/radio/wav.h"
#include "plot/canvas.h"

#define LACKS(name, format, library, instead)                                                  \
    FAIL("%s: this build of ferry lacks " format "; install the development files of " library \
         " and build it again, or " instead,                                                   \
         name)

#ifdef WITHOUT_PNG
bool image_decode_png(const input *file, const image_sink *sink)
{
    (void)sink;
    return LACKS(file->name, "PNG", "libpng", "convert the image to .npy");
}

bool canvas_write_png(const canvas *picture, output *out)
{
    (void)picture;
    return LACKS(output_name(out), "PNG", "libpng", "do without the picture");
}
#endif

#ifdef WITHOUT_JPEG
bool image_decode_jpeg(const input *file, const image_sink *sink)
{
    (void)sink;
    return LACKS(file->name, "JPEG", "libjpeg", "convert the image to .npy");
}
#endif

#ifdef WITHOUT_TIFF
bool image_decode_tiff(const input *file, const image_sink *sink)
{
    (void)sink;
    return LACKS(file->name, "TIFF", "libtiff", "convert the image to .npy");
}
#endif

#ifdef WITHOUT_WAV
bool wav_parse(const input *start, int64_t file_bytes, recording_info *info)
{
    (void)file_bytes;
    (void)info;
    return LACKS(start->name, "WAV", "libsndfile", "convert the recording to raw IQ");
}
#endif

#ifdef WITHOUT_VTK_XML
bool xml_read(mesh_reading *reading, span text, const char *encoding)
{
    (void)text;
    (void)encoding;
    return LACKS(reading->name, "VTK's XML formats", "expat, liblz4 and liblzma",
                 "save the mesh as legacy .vtk");
}
#endif
