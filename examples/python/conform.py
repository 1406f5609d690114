"""Answers the questions of `kafka-wire conform -- python3 conform.py schema.json`."""

import json
import struct
import sys

from codec import Codec, Malformed, Protocol, Reader
from records import batches

protocol = Protocol(sys.argv[1])


def named(section, name):
    for each in protocol.schema.get(section, []):
        if each["name"] == name:
            return each
    raise NotImplementedError  # The schema is older than the vectors.


def encode(version, body, api=None, direction=None, consumerProtocol=None):
    if api:
        return {"bytes": protocol.encode(api, direction, version, body).hex()}
    fields = named("consumerProtocol", consumerProtocol)["fields"]
    return {"bytes": (struct.pack(">h", version) + Codec(version).write_struct(fields, body)).hex()}


def decode(version, bytes, api=None, direction=None, consumerProtocol=None, consumerOffsets=None):
    if api:
        return {"body": protocol.decode(api, direction, version, bytes)}
    reader = Reader(bytes[2:])  # after the version, or the type id
    if consumerProtocol:
        return {"body": Codec(version).read_struct(reader, named("consumerProtocol", consumerProtocol)["fields"])}
    kind = named("consumerOffsets", consumerOffsets)
    codec = Codec(version, kind["flexibleSince"]) if direction == "value" else Codec(0)
    return {"body": codec.read_struct(reader, kind[direction])}


def decode_removed(api, direction, version, bytes):
    return {"body": Codec(version).read_struct(Reader(bytes), named("removed", api)[direction])}


def encode_header(api, version, correlationId, clientId):
    return {"bytes": protocol.request_header(api, version, correlationId, clientId).hex()}


def decode_header(api, version, bytes):
    correlation_id, rest = protocol.split_response(api, version, bytes)
    return {"correlationId": correlation_id, "rest": rest.hex()}


def decode_records(bytes):
    def spell(offset, timestamp, key, value, headers):
        headers = [{"key": name, "value": as_hex(data)} for name, data in headers]
        return dict(offset=str(offset), timestamp=str(timestamp), key=as_hex(key), value=as_hex(value), headers=headers)

    return {"records": [spell(*record) for _, records in batches(bytes) for record in records]}


def as_hex(data):
    return None if data is None else data.hex()


def unsupported(**_):
    raise NotImplementedError


OPERATIONS = dict(
    encode=encode,
    decode=decode,
    decodeRemoved=decode_removed,
    encodeHeader=encode_header,
    decodeHeader=decode_header,
    decodeRecords=decode_records,
)

for line in sys.stdin:
    question = json.loads(line)
    if "bytes" in question:
        question["bytes"] = bytes.fromhex(question["bytes"])
    try:
        if "api" in question:
            named("apis", question["api"])
        answer = OPERATIONS.get(question.pop("op"), unsupported)(**question)
    except Malformed as error:
        answer = {"error": str(error)}
    except NotImplementedError:
        answer = {"unsupported": True}
    print(json.dumps(answer), flush=True)
