// Kafka matches a subscription's pattern with RE2, which does not backtrack. With a RegExp, `([a-z]+-?)+\.v1` would
// stop every broker for minutes on a name of 40 letters. So a RegExp matches only one character at a time here.
import { refuse } from "../refusal.ts";

/** Given the positions in a name at which a part of the pattern may start, gives those at which it may end. */
type Step = (name: string, starts: readonly number[]) => readonly number[];

/** An escape, a class, the start of a group, a quantifier, or any other character. */
const TOKEN = /\\x[\da-f]{2}|\\.|\[(?:\\.|[^\]])*\]|\((?:\?:|\?<[^>]*>)?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gis;
const SHORT_QUANTIFIERS: Record<string, string> = { "*": "{0,}", "+": "{1,}", "?": "{0,1}" };
const MAX_REPEATS = 1000;

/** Gives a test of a topic's whole name. */
export function compileTopicPattern(source: string): (name: string) => boolean {
  const [, flags = "", given = ""] = /^(?:\(\?(i)\))?(.*)$/s.exec(source) ?? [];
  const body = given.replaceAll("(?P<", "(?<");
  let whole: Step;
  try {
    const escapes = body.match(/\\./gs) ?? [];
    if (escapes.some((each) => /[1-9k]/.test(each)) || /\(\?<?[=!]/.test(body.replace(/\\./gs, "_")))
      throw new SyntaxError("RE2 has no lookaround and no backreference");
    // The parser relies on this check of the syntax.
    new RegExp(body);
    whole = parseAlternatives([...(body.match(TOKEN) ?? [])].reverse(), flags);
  } catch (error) {
    refuse("INVALID_REGULAR_EXPRESSION", `The regex ${source} is not valid: ${(error as Error).message}.`);
  }
  // Every heartbeat asks about every topic.
  const answers = new Map<string, boolean>();
  return (name) => {
    if (!answers.has(name)) answers.set(name, whole(name, [0]).includes(name.length));
    return answers.get(name) === true;
  };
}

/** Takes tokens from the end of the list, up to the parenthesis that closes the current group. */
function parseAlternatives(tokens: string[], flags: string): Step {
  let sequence: Step[] = [];
  const alternatives = [sequence];
  for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
    const [, min, max] = /^\{(\d+)(?:,(\d*))?\}/.exec(SHORT_QUANTIFIERS[token.charAt(0)] ?? token) ?? [];
    if (token === "|") {
      sequence = [];
      alternatives.push(sequence);
    } else if (min !== undefined) {
      sequence.push(repeat(sequence.pop() as Step, Number(min), max === "" ? Infinity : Number(max ?? min)));
    } else {
      sequence.push(token.startsWith("(") ? parseAlternatives(tokens, flags) : atom(new RegExp(token, `${flags}y`)));
    }
  }
  return (name, starts) => [
    ...new Set(alternatives.flatMap((steps) => steps.reduce((positions, step) => step(name, positions), starts))),
  ];
}

/** One character, or an anchor. */
function atom(sticky: RegExp): Step {
  return (name, starts) =>
    starts.flatMap((start) => {
      sticky.lastIndex = start;
      return sticky.test(name) ? sticky.lastIndex : [];
    });
}

function repeat(step: Step, min: number, max: number): Step {
  if ((max === Infinity ? min : max) > MAX_REPEATS) throw new SyntaxError(`RE2 repeats at most ${MAX_REPEATS} times`);
  return (name, starts) => {
    let latest = starts;
    for (let count = 0; count < min && latest.length > 0; count++) latest = step(name, latest);
    const ends = new Set(latest);
    for (let count = min; count < max && latest.length > 0; count++) {
      latest = step(name, latest).filter((end) => !ends.has(end));
      for (const end of latest) ends.add(end);
    }
    return [...ends];
  };
}
