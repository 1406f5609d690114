const resolved = /* @__PURE__ */ Promise.resolve();

/** Calls back once the current code has finished. Jest's fake timers stop `queueMicrotask`, but not promises. */
export function inMicrotask(callback: () => void): void {
  void resolved.then(callback);
}
