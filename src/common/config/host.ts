/** What settings need from a runtime. A failure is thrown as a plain reason, with no file's content. */
export interface Host {
  variable(name: string): string | undefined;
  /** The text of a UTF-8 file. */
  readText(path: string): string;
  /** The absolute path, with all links followed. */
  realPath(path: string): string;
  /** Whether `path` is `root`, or is below it. Both are real paths. */
  contains(root: string, path: string): boolean;
  /** Node's `Buffer`, where the runtime has one. */
  readonly Buffer: { from(memory: ArrayBufferLike, byteOffset: number, length: number): Uint8Array } | undefined;
}
