version: v2
inputs:
  - proto_file: orders.proto
plugins:
  - local: protoc-gen-es
    out: .cache
    opt: target=js+dts
