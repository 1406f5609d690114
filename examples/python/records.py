"""Record sets, in message formats 0, 1 and 2. The schema leaves them as bytes."""

import struct
import zlib

from codec import Malformed, Reader
from decompress import decompress

LOG_APPEND_TIME, CONTROL = 0x08, 0x20


def _crc_entry(value):
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


CRC_TABLE = [_crc_entry(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


def batches(data):
    """Yields the offset after each batch, and its records: (offset, timestamp, key, value, headers)."""
    reader = Reader(data)
    while reader.remaining >= 12:
        offset, length = reader.number("int64"), reader.number("int32")
        if length > reader.remaining:
            return  # A broker may cut the last batch off.
        batch = reader.take(length)
        if length < 14 or batch[4] > 2:
            raise Malformed(f"there is no batch at offset {offset}")
        yield _batch(offset, batch) if batch[4] == 2 else (offset + 1, _legacy(offset, batch))


def _batch(base_offset, batch):
    reader = Reader(batch)
    header = struct.unpack(">ibIhiqqqhii", reader.take(49))
    _, _, crc, attributes, last_delta, base_time, max_time, _, _, _, count = header
    if crc != crc32c(batch[9:]):
        raise Malformed(f"the batch at offset {base_offset} has a wrong CRC")
    payload = reader.take(reader.remaining)
    reader = Reader(decompress(attributes & 7, payload) if payload else b"")
    records = []
    for _ in range(count):
        record = Reader(reader.take(_zigzag(reader)))
        record.take(1)
        time, offset = base_time + _zigzag(record), base_offset + _zigzag(record)
        key, value = _field(record), _field(record)
        headers = [(_field(record).decode(), _field(record)) for _ in range(_zigzag(record))]
        records.append((offset, max_time if attributes & LOG_APPEND_TIME else time, key, value, headers))
    if reader.remaining:
        raise Malformed(f"the batch at offset {base_offset} holds more than {count} records")
    return base_offset + last_delta + 1, [] if attributes & CONTROL else records


def _legacy(offset, message):
    reader = Reader(message)
    crc, magic, attributes = struct.unpack(">Ibb", reader.take(6))
    if crc != zlib.crc32(message[4:]):
        raise Malformed(f"the message at offset {offset} has a wrong CRC")
    time = reader.number("int64") if magic else -1
    key, value = (_nullable(reader, reader.number("int32")) for _ in range(2))
    if not attributes & 7:
        return [(offset, time, key, value, [])]
    inner = [record for _, records in batches(decompress(attributes & 7, value)) for record in records]
    # A wrapper has the offset of its last message. In format 1, those inside count from 0.
    shift = offset - inner[-1][0] if magic and offset else 0
    return [(at + shift, time if attributes & LOG_APPEND_TIME else own, *rest) for at, own, *rest in inner]


def _zigzag(reader):
    value = reader.varint(10)
    return value >> 1 ^ -(value & 1)


def _field(reader):
    return _nullable(reader, _zigzag(reader))


def _nullable(reader, length):
    return None if length < 0 else reader.take(length)
