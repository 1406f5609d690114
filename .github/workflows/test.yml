name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Kafka on ${{ matrix.cluster }}, Node ${{ matrix.node }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - { cluster: container, node: 20 }
          - { cluster: jvm, node: 24 }
    env:
      KAFKA_WIRE_CLUSTER: ${{ matrix.cluster }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - uses: actions/setup-java@v4
        if: matrix.cluster == 'jvm'
        with:
          distribution: temurin
          java-version: 17
      - run: .ci/run
      - name: Freeze, stop, kill and restart the broker
        run: npx vitest run --project slow test/tools --testNamePattern "one broker"
