"""Prints a topic's records: python3 read.py schema.json HOST:PORT TOPIC"""

import socket
import struct
import sys

from codec import Protocol
from records import batches

EARLIEST, LATEST = "-2", "-1"


class Connection:
    def __init__(self, protocol, host, port):
        self.protocol = protocol
        self.stream = socket.create_connection((host, port), timeout=30).makefile("rwb")
        self.correlation_id = 0
        self.newest = {each["apiKey"]: each["maxVersion"] for each in self.send("ApiVersions", {}, 0)["apiKeys"]}

    def send(self, name, body, version=None):
        """Asks in the newest version that both sides have, and waits for the answer."""
        if version is None:
            api = self.protocol.apis[name]
            version = min(api["maxVersion"], self.newest[api["key"]])
        self.correlation_id += 1
        frame = self.protocol.request_header(name, version, self.correlation_id, "python")
        frame += self.protocol.encode(name, "request", version, body)
        self.stream.write(struct.pack(">i", len(frame)) + frame)
        self.stream.flush()
        (size,) = struct.unpack(">i", self.stream.read(4))
        _, data = self.protocol.split_response(name, version, self.stream.read(size))
        return self.protocol.decode(name, "response", version, data)

    def checked(self, answer):
        if answer["errorCode"]:
            sys.exit(f"The broker answered {self.protocol.errors.get(answer['errorCode'], answer['errorCode'])}.")
        return answer


def read_partition(leader, topic, index):
    def offset_at(timestamp):
        asked = {"name": topic["name"], "partitions": [{"partitionIndex": index, "timestamp": timestamp}]}
        answer = leader.send("ListOffsets", {"replicaId": -1, "topics": [asked]})
        return int(leader.checked(answer["topics"][0]["partitions"][0])["offset"])

    position, end = offset_at(EARLIEST), offset_at(LATEST)
    while position < end:
        wanted = {"partition": index, "fetchOffset": str(position), "partitionMaxBytes": 1 << 20}
        asked = {"topic": topic["name"], "topicId": topic["topicId"], "partitions": [wanted]}
        answer = leader.checked(leader.send("Fetch", {"maxWaitMs": 500, "minBytes": 1, "topics": [asked]}))
        data = leader.checked(answer["responses"][0]["partitions"][0])["records"]
        for next_offset, records in batches(bytes.fromhex(data)):
            # A batch may begin before the offset that was asked for.
            yield from (record for record in records if record[0] >= position)
            position = next_offset


def main(schema_path, server, name):
    protocol = Protocol(schema_path)
    host, port = server.rsplit(":", 1)
    bootstrap = Connection(protocol, host.strip("[]"), int(port))
    metadata = bootstrap.send("Metadata", {"topics": [{"name": name}], "allowAutoTopicCreation": False})
    brokers = {broker["nodeId"]: broker for broker in metadata["brokers"]}
    topic = bootstrap.checked(metadata["topics"][0])
    for partition in sorted(topic["partitions"], key=lambda each: each["partitionIndex"]):
        broker = brokers[bootstrap.checked(partition)["leaderId"]]
        leader = Connection(protocol, broker["host"], broker["port"])
        for offset, _, key, value, _ in read_partition(leader, topic, partition["partitionIndex"]):
            print(partition["partitionIndex"], offset, key, value)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
