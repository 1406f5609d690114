import { compileWasm, type Instantiate, type LoadWasm } from "../wasm.ts";

/** Compiles at first use, so that importing the package stays fast. */
export const loadWasm: LoadWasm = (hex) => {
  let instantiate: Instantiate | undefined;
  return () => {
    instantiate ??= compileWasm(hex);
    return instantiate();
  };
};
