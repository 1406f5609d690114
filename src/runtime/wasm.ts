/** Gives the exports of a new instance, or undefined where WebAssembly is absent or refuses. */
export type Instantiate = () => unknown;

/** What `#wasm` exports: the runtimes differ in when they let a module be compiled. */
export type LoadWasm = (base64: string) => Instantiate;

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: unknown };
};

export const compileWasm: LoadWasm = (base64) => {
  const module = attempt(() => new WebAssembly.Module(Uint8Array.from(atob(base64), (text) => text.charCodeAt(0))));
  // An instance reserves gigabytes of addresses, which a limit on virtual memory may deny.
  return () => module && attempt(() => new WebAssembly.Instance(module).exports);
};

function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
