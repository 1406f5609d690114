import { compileWasm, type Instantiate, type LoadWasm } from "../wasm.ts";

/** Compiles at first use, so that an import pays nothing. */
export const loadWasm: LoadWasm = (base64) => {
  let instantiate: Instantiate | undefined;
  return () => {
    instantiate ??= compileWasm(base64);
    return instantiate();
  };
};
