/* Stands in for each format whose library was not found when the program was built. */
#include "failure.h"
#include "formats/image/codec.h"
#include "formats/io/archive.h"
#include "formats/mesh/readers.h"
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

#ifdef WITHOUT_LAB
bool image_convert_lab(const input *file, bool icc, ferry_array *pixels)
{
    (void)icc, (void)pixels;
    return LACKS(file->name, "Lab colour", "lcms2", "save the image as RGB");
}
#endif

#ifdef WITHOUT_WEBP
bool image_decode_webp(const input *file, const image_sink *sink)
{
    (void)sink;
    return LACKS(file->name, "WebP", "libwebp", "convert the image to .npy");
}
#endif

#ifdef WITHOUT_ARCHIVES
bool archive_load(const char *path, const char *extension, int64_t most_bytes, int64_t *count,
                  char **name, input *contents)
{
    (void)extension, (void)most_bytes, (void)count, (void)name, (void)contents;
    return LACKS(path, "archives", "libarchive", "unpack it with tar xf");
}

bool archive_member_open(const char *path, const char *name, archive_member **member, int64_t *size)
{
    (void)member;
    return archive_load(path, name, 0, size, NULL, NULL);
}

bool archive_member_read(archive_member *member, void *target, int64_t capacity, int64_t *count)
{
    (void)member, (void)target, (void)capacity;
    *count = 0;
    return false;
}

void archive_member_close(archive_member *member)
{
    (void)member;
}
#endif

#ifdef WITHOUT_VTK_XML
bool xml_read(mesh_reading *reading, span text, const char *encoding, mesh_parts *parts)
{
    (void)parts;
    (void)text;
    (void)encoding;
    return LACKS(reading->name, "VTK's XML formats", "expat, liblz4 and liblzma",
                 "save the mesh as legacy .vtk");
}
#endif
