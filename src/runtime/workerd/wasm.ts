/** workerd compiles only while a Worker's modules load, never in a request. */
export { compileWasm as loadWasm } from "../wasm.ts";
