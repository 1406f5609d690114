import { messageOf } from "../common/errors.ts";
import type { Logger as LineLogger } from "../common/log.ts";
import { adviceFor } from "./advice.ts";

export const logLevel = { NOTHING: 0, ERROR: 1, WARN: 2, INFO: 4, DEBUG: 5 } as const;
export type logLevel = (typeof logLevel)[keyof typeof logLevel];

export interface LoggerEntryContent {
  readonly timestamp: string;
  readonly message: string;
  // biome-ignore lint/suspicious/noExplicitAny: programs written for kafkajs read these fields without narrowing them
  [key: string]: any;
}

export interface LogEntry {
  namespace: string;
  level: logLevel;
  label: string;
  log: LoggerEntryContent;
}

export type logCreator = (level: logLevel) => (entry: LogEntry) => void;

export interface Logger {
  debug(message: string, extra?: object): void;
  info(message: string, extra?: object): void;
  warn(message: string, extra?: object): void;
  error(message: string, extra?: object): void;
  /** A logger whose entries carry this name. Without a level, it follows the level of its `Kafka`. */
  namespace(namespace: string, level?: logLevel): Logger;
  setLogLevel(level: logLevel): void;
}

const CONSOLE_METHODS = { ERROR: "error", WARN: "warn", INFO: "info", DEBUG: "log" } as const;
type Label = keyof typeof CONSOLE_METHODS;

function writeToConsole({ namespace, label, log }: LogEntry): void {
  const message = namespace ? `[${namespace}] ${log.message}` : log.message;
  const fields = Object.entries({ level: label, ...log, message }).map(([name, value]) => [name, writable(value)]);
  console[CONSOLE_METHODS[label as Label]](JSON.stringify(Object.fromEntries(fields)));
}

/** A handler's error may hold a cycle or a bigint. The TypeError of that would stop its consumer for good. */
function writable(value: unknown): unknown {
  try {
    JSON.stringify(value);
    return value;
  } catch {
    return messageOf(value);
  }
}

/** KAFKAJS_LOG_LEVEL overrides the levels that a program gives when it creates a logger. */
function levelFromEnvironment(): logLevel | undefined {
  return logLevel[process.env.KAFKAJS_LOG_LEVEL?.toUpperCase() as keyof typeof logLevel];
}

export function createLogger(level: logLevel = logLevel.INFO, creator: logCreator = () => writeToConsole): Logger {
  let sharedLevel = levelFromEnvironment() ?? level;
  const write = creator(sharedLevel);

  function loggerFor(namespace?: string, ownLevel?: logLevel): Logger {
    const method = (label: Label) => (message: string, extra?: object) => {
      if (logLevel[label] > (ownLevel ?? sharedLevel)) return;
      const log = { timestamp: new Date().toISOString(), logger: "kafkajs", message, ...extra };
      write({ namespace: namespace as string, level: logLevel[label], label, log });
    };
    return {
      info: method("INFO"),
      error: method("ERROR"),
      warn: method("WARN"),
      debug: method("DEBUG"),
      namespace: (name, nameLevel) => loggerFor(name, levelFromEnvironment() ?? nameLevel),
      setLogLevel(newLevel) {
        sharedLevel = newLevel;
      },
    };
  }
  return loggerFor();
}

/** @internal For the `logger` setting of our clients. Their routine messages are details to a kafkajs program, whose default is INFO. */
export function lineLogger({ debug, warn, error }: Logger): LineLogger {
  return { debug, info: debug, warn: (line) => warn(adviceFor(line)), error: (line) => error(adviceFor(line)) };
}
