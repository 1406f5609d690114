"""Every Kafka message, read and written from what `kafka-wire schema` prints. It knows no API by name.

Values are spelled as in the schema and the vectors: bytes in hex, an int64 as a string, a UUID as 22 characters.
"""

import base64
import json
import struct

FORMATS = {"int8": ">b", "int16": ">h", "int32": ">i", "int64": ">q", "uint16": ">H", "float64": ">d", "bool": ">?"}
PREFIXES = {"string": "int16", "bytes": "int32", "records": "int32", "array": "int32"}


class Malformed(Exception):
    pass


class Reader:
    def __init__(self, data):
        self.data, self.at = data, 0

    @property
    def remaining(self):
        return len(self.data) - self.at

    def take(self, length):
        if not 0 <= length <= self.remaining:
            raise Malformed(f"{length} bytes are wanted at byte {self.at}, and {self.remaining} remain")
        self.at += length
        return self.data[self.at - length : self.at]

    def number(self, kind):
        return struct.unpack(FORMATS[kind], self.take(struct.calcsize(FORMATS[kind])))[0]

    def varint(self, most_bytes=5):
        value = 0
        for shift in range(0, 7 * most_bytes, 7):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise Malformed("a varint does not end")


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def since(first, version):
    return first is not None and version >= first


class Codec:
    """One version's way of laying values out."""

    def __init__(self, version, flexible_since=None):
        self.version, self.flexible = version, since(flexible_since, version)

    def has(self, field):
        last = field["maxVersion"]
        return field["minVersion"] <= self.version and (last is None or self.version <= last)

    def read(self, reader, field):
        value = self._read(reader, field)
        if value is None and not since(field.get("nullableSince"), self.version):
            raise Malformed(f"{field.get('name', 'an element')} may not be null")
        return value

    def _read(self, reader, field):
        kind = field["type"]
        if kind in FORMATS:
            return str(reader.number(kind)) if kind == "int64" else reader.number(kind)
        if kind == "uuid":
            return base64.urlsafe_b64encode(reader.take(16)).decode()[:22]
        if kind == "struct":
            is_null = "nullMarker" in field and reader.number("int8") <= field["nullMarker"]
            return None if is_null else self.read_struct(reader, field["fields"])
        length = reader.varint() - 1 if self.flexible else reader.number(PREFIXES[kind])
        if length < 0:
            return None
        if kind == "array":
            return [self.read(reader, field["element"]) for _ in range(length)]
        return reader.take(length).decode() if kind == "string" else reader.take(length).hex()

    def read_struct(self, reader, fields):
        values = {}
        for field in fields:
            is_inline = self.has(field) and field["tag"] is None
            values[field["name"]] = self.read(reader, field) if is_inline else field["default"]
        for _ in range(reader.varint() if self.flexible else 0):
            tag, data = reader.varint(), reader.take(reader.varint())
            field = next((each for each in fields if each["tag"] == tag and self.has(each)), None)
            if field:
                values[field["name"]] = self.read(Reader(data), field)
            else:
                values.setdefault("unknownTaggedFields", []).append({"tag": tag, "data": data.hex()})
        return values

    def write(self, field, value):
        kind = field["type"]
        if value is None and not since(field.get("nullableSince"), self.version):
            raise Malformed(f"{field.get('name', 'an element')} may not be null")
        if kind in FORMATS:
            return struct.pack(FORMATS[kind], int(value) if kind == "int64" else value)
        if kind == "uuid":
            return base64.urlsafe_b64decode(value + "==")
        if kind == "struct":
            if value is None:
                return struct.pack(">b", field["nullMarker"])
            return (b"\x01" if "nullMarker" in field else b"") + self.write_struct(field["fields"], value)
        if value is None:
            length, data = -1, b""
        elif kind == "array":
            length, data = len(value), b"".join(self.write(field["element"], item) for item in value)
        else:
            data = value.encode() if kind == "string" else bytes.fromhex(value)
            length = len(data)
        return (varint(length + 1) if self.flexible else struct.pack(FORMATS[PREFIXES[kind]], length)) + data

    def write_struct(self, fields, values):
        data = b""
        tagged = {each["tag"]: bytes.fromhex(each["data"]) for each in values.get("unknownTaggedFields", [])}
        for field in fields:
            value = values.get(field["name"], field["default"])
            if not self.has(field):
                if value != field["default"] and not field["ignorable"]:
                    raise Malformed(f"version {self.version} has no {field['name']}")
            elif field["tag"] is None:
                data += self.write(field, value)
            elif value != field["default"]:
                tagged[field["tag"]] = self.write(field, value)
        if self.flexible:
            data += varint(len(tagged))
            data += b"".join(varint(tag) + varint(len(each)) + each for tag, each in sorted(tagged.items()))
        return data


class Protocol:
    def __init__(self, schema_path):
        with open(schema_path, "rb") as file:
            self.schema = json.load(file)
        self.apis = {api["name"]: api for api in self.schema["apis"]}
        self.errors = {error["code"]: error["name"] for error in self.schema["errors"]}

    def encode(self, name, direction, version, body):
        api = self.apis[name]
        return Codec(version, api["flexibleSince"]).write_struct(api[direction], body)

    def decode(self, name, direction, version, data):
        api = self.apis[name]
        return Codec(version, api["flexibleSince"]).read_struct(Reader(data), api[direction])

    def request_header(self, name, version, correlation_id, client_id):
        api = self.apis[name]
        values = dict(
            requestApiKey=api["key"], requestApiVersion=version, correlationId=correlation_id, clientId=client_id
        )
        # The client id is never compact, but tagged fields follow it in flexible versions.
        fixed = Codec(0).write_struct(self.schema["headers"]["request"], values)
        return fixed + Codec(version, api["flexibleSince"]).write_struct([], {})

    def split_response(self, name, version, data):
        """Gives the correlation id, and the bytes of the body."""
        reader = Reader(data)
        codec = Codec(version, self.apis[name]["responseHeaderFlexibleSince"])
        header = codec.read_struct(reader, self.schema["headers"]["response"])
        return header["correlationId"], reader.take(reader.remaining)
