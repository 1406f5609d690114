import { compileWasm, type Instantiate, type LoadWasm } from "../wasm.ts";

/** Compiles at first use, so that an import pays nothing. */
export const loadWasm: LoadWasm = (hex) => {
  let instantiate: Instantiate | undefined;
  return () => {
    instantiate ??= compileWasm(hex);
    return instantiate();
  };
};
