"""Files that stand for far more than they cost to make."""

import io
import struct
import zlib

import numpy as np


def deflated_zeroes(megabytes):
    """A whole zlib stream, from one megabyte that is compressed once and repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    block = packer.compress(bytes(10**6)) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = struct.pack(">HH", megabytes * 10**6 % 65521, 1)
    return b"\x78\xda" + block * megabytes + packer.flush() + checksum


def npy_header(shape, dtype="|u1"):
    stream = io.BytesIO()
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


def write_sparse(path, start, zeroes):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(len(start) + zeroes)
    return path.name
