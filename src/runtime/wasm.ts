/** Returns the exports of a new instance, or undefined if WebAssembly is missing or fails. */
export type Instantiate = () => unknown;

/** What `#wasm` exports: the runtimes differ in when they let a module be compiled. */
export type LoadWasm = (hex: string) => Instantiate;

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: unknown };
};

export const compileWasm: LoadWasm = (hex) => {
  const module = attempt(() => new WebAssembly.Module(fromHex(hex)));
  // An instance reserves gigabytes of address space, so it can fail under a limit on virtual memory.
  return () => module && attempt(() => new WebAssembly.Instance(module).exports);
};

function fromHex(hex: string): Uint8Array {
  return new Uint8Array(hex.length / 2).map((_, at) => Number.parseInt(hex.slice(2 * at, 2 * at + 2), 16));
}

function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
