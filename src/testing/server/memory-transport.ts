import { KafkaError } from "../../common/errors.ts";
import type { AcceptedSocket } from "../../common/listening.ts";
import type { Clock } from "../../common/time/clock.ts";
import type { Address, Transport, TransportListener, TransportSocket } from "../../common/transport.ts";
import type { Model } from "../model/model.ts";
import type { Connections } from "./connections.ts";

const UNKNOWN_HOST = 'the in-memory Kafka has no such broker; use the "bootstrap.servers" of kafka.config';

export function closedError(): KafkaError {
  return new KafkaError("CLOSED", "The in-memory Kafka is closed.");
}

/** No name under .invalid resolves, so a client that is given the address without the transport reaches nothing. */
export function memoryAddressOf(brokerId: number): Address {
  return { host: `broker-${brokerId}.in-memory.invalid`, port: 9092 };
}

/** Connects clients to the brokers with no sockets. */
export function memoryTransport(model: Model, connections: Connections): Transport {
  const { brokers, clock } = model;
  return {
    connect({ host }, listener) {
      const pipe = new Pipe(clock, listener);
      void clock.nextTurn().then(() => {
        // It is not retriable, so that a client which outlives the cluster fails at once.
        if (model.isClosed) return pipe.close(closedError());
        const brokerId = brokers.ids.find((id) => memoryAddressOf(id).host === host);
        if (brokerId === undefined) return pipe.close(new Error(UNKNOWN_HOST));
        if (!brokers.isRunning(brokerId)) return pipe.close(new Error("the in-memory broker is not running"));
        void connections.serve(pipe, { brokerId, addressOf: memoryAddressOf });
        pipe.open();
      });
      return pipe.clientEnd;
    },
  };
}

/** A request arrives in the next turn of the event loop, so that a busy client does not block timers and I/O. */
class Pipe implements AcceptedSocket {
  readonly localHost = "127.0.0.1";
  readonly remoteHost = "127.0.0.1";
  readonly chunks = this.#read();
  readonly clientEnd: TransportSocket = {
    write: (bytes) => {
      this.#written.push(bytes);
      this.#wake();
    },
    close: () => void this.#end(),
  };
  readonly #clock: Clock;
  /** Undefined once either end has closed. */
  #listener: TransportListener | undefined;
  readonly #written: Uint8Array[] = [];
  #wake = () => {};

  constructor(clock: Clock, listener: TransportListener) {
    this.#clock = clock;
    this.#listener = listener;
  }

  open(): void {
    this.#listener?.onConnect();
  }

  async write(bytes: Uint8Array): Promise<void> {
    this.#listener?.onData(bytes);
  }

  close(error?: Error): void {
    this.#end()?.onClose(error);
  }

  #end(): TransportListener | undefined {
    const listener = this.#listener;
    this.#listener = undefined;
    this.#wake();
    return listener;
  }

  /** What a client wrote before it closed still arrives, as a Produce with `acks=0` needs. */
  async *#read(): AsyncGenerator<Uint8Array> {
    while (this.#listener || this.#written.length > 0) {
      if (this.#written.length === 0) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
      await this.#clock.nextTurn();
      yield* this.#written.splice(0);
    }
  }
}
