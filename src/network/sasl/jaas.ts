import { invalidConfig } from "../../common/config/settings.ts";

export interface LoginModule {
  /** The class's name, without its package. */
  readonly name: string;
  readonly options: ReadonlyMap<string, string>;
}

/** Matches a comment, a quoted value, `=` or `;`, or a word. The last alternative catches any invalid character. */
const TOKEN = /\/\*.*?(?:\*\/|$)|\/\/[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[=;]|[^\s=;"']+|\S/gs;
const FLAGS = /^(?:required|requisite|sufficient|optional)$/i;
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Reads `sasl.jaas.config`: `Class flag key=value ... ;`. An error never repeats the text, which holds a password. */
export function parseJaas(text: string): LoginModule {
  const [className = "", flag = "", ...rest] = (text.match(TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
  if (!/^[\w.$]+$/.test(className) || !FLAGS.test(flag)) throw invalidJaas('it must start with a class and "required"');
  // Java requires the final semicolon. Here it is optional, because YAML and shells easily lose it.
  if (rest.at(-1) === ";") rest.pop();
  if (rest.includes(";")) throw invalidJaas("it must have one login module, and a value with a ; must be in quotes");
  const options = new Map<string, string>();
  for (let at = 0; at < rest.length; at += 3) {
    const [key = "", equals, value = "="] = rest.slice(at, at + 3);
    if (equals !== "=" || /^[="']$/.test(key) || /^[="']$/.test(value)) {
      throw invalidJaas(`its option ${at / 3 + 1} is not key="value". Check the quotes`);
    }
    // Curly quotes would be sent as part of the password.
    if (/^[‘“]/.test(value)) throw invalidJaas(`its option ${at / 3 + 1} is in curly quotes`);
    options.set(unquoted(key), unquoted(value));
  }
  return { name: className.slice(className.lastIndexOf(".") + 1), options };
}

/** Removes the quotes, and resolves escapes as Java's StreamTokenizer does. */
function unquoted(token: string): string {
  if (!/^["']/.test(token)) return token;
  return token
    .slice(1, -1)
    .replace(/\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))/gs, (_, octal: string | undefined, character: string) =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[character] ?? character),
    );
}

function invalidJaas(reason: string) {
  return invalidConfig(`"sasl.jaas.config" is not valid: ${reason}.`);
}
