// Makes a fresh clone ready to run.
import { fileURLToPath } from "node:url";
import { install, runQuietly } from "./install.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
install(root, "the development dependencies");
runQuietly("node scripts/build.mjs", root);
