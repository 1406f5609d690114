"""Kafka's codecs. Python has gzip, and zstd from 3.14 on; snappy and lz4 are short enough to write."""

import gzip
import zlib

from codec import Malformed, Reader


def decompress(codec, data):
    if codec > 4:
        raise Malformed(f"there is no codec {codec}")
    return [bytes, _gzip, _snappy, _lz4, _zstd][codec](data)


def _gzip(data):
    try:
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise Malformed(str(error)) from error


def _zstd(data):
    try:
        from compression import zstd
    except ImportError:
        raise NotImplementedError("zstd needs Python 3.14") from None
    try:
        return zstd.decompress(data)
    except zstd.ZstdError as error:
        raise Malformed(str(error)) from error


def _snappy(data):
    if not data.startswith(b"\x82SNAPPY\0"):
        return _snappy_block(Reader(data))
    # Java's library writes blocks behind their lengths.
    reader, out = Reader(data[16:]), bytearray()
    while reader.remaining:
        out += _snappy_block(Reader(reader.take(reader.number("int32"))))
    return bytes(out)


def _snappy_block(reader):
    size, out = reader.varint(), bytearray()
    while reader.remaining:
        tag = reader.take(1)[0]
        kind, upper = tag & 3, tag >> 2
        if kind == 0:
            out += reader.take(1 + (upper if upper < 60 else _little(reader, upper - 59)))
        elif kind == 1:
            _repeat(out, upper >> 3 << 8 | _little(reader, 1), 4 + (upper & 7))
        else:
            _repeat(out, _little(reader, 2 if kind == 2 else 4), 1 + upper)
    if len(out) != size:
        raise Malformed("a snappy block is not as long as it says")
    return bytes(out)


def _lz4(data):
    reader, out = Reader(data), bytearray()
    if _little(reader, 4) != 0x184D2204:
        raise Malformed("this is no LZ4 frame")
    flags = reader.take(2)[0]
    reader.take(9 if flags & 0x08 else 1)
    while size := _little(reader, 4):
        block = Reader(reader.take(size & 0x7FFFFFFF))
        reader.take(4 if flags & 0x10 else 0)
        if size >> 31:
            out += block.take(block.remaining)
        while block.remaining:
            token = block.take(1)[0]
            out += block.take(_lz4_length(block, token >> 4))
            if block.remaining:
                _repeat(out, _little(block, 2), 4 + _lz4_length(block, token & 15))
    return bytes(out)


def _lz4_length(reader, length):
    more = 255 if length == 15 else 0
    while more == 255:
        more = reader.take(1)[0]
        length += more
    return length


def _repeat(out, distance, length):
    if not 0 < distance <= len(out):
        raise Malformed("a match begins before the data")
    start = len(out) - distance
    pattern = out[start : start + length]
    out += (pattern * (length // len(pattern) + 1))[:length]


def _little(reader, length):
    return int.from_bytes(reader.take(length), "little")
