import { programs } from "../test/runtimes/programs.ts";

/** For test/peers/compression.slow.test.ts. */
export const findNode = () => ({ path: programs().node24 });
