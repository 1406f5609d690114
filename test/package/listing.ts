import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** How codecs are made is not promised. */
const MACHINERY = /protocol[/\\]field\./;
const DECLARED = /^(?:export )?(?:declare )?(?:abstract )?(?:class|interface|type|const|enum|function) (\w+)/;

interface Module {
  /** Each name's declaration, without comments. */
  own: Map<string, string>;
  /** Where each imported or re-exported name comes from. */
  foreign: Map<string, [path: string, name: string]>;
  exported: string[];
}

/** Relies on the compiler's layout: a statement of a declaration file starts at a line's start, and its body does not. */
function readModule(path: string): Module {
  const module: Module = { own: new Map(), foreign: new Map(), exported: [] };
  const text = readFileSync(path, "utf8").replace(/^ *\/\*\*.*?\*\/\n/gms, "");
  for (const statement of text.split(/\n(?=[a-z])/)) {
    const [, keyword, names, from] =
      /^(import|export) (?:type )?(\*|\{[^}]*\}) from "(\..*)\.[tj]s"/.exec(statement) ?? [];
    const source = from && join(dirname(path), `${from}.d.ts`);
    const listed = names === "*" ? readModule(source).exported : (names?.match(/\w+(?: as \w+)?(?=,| \})/g) ?? []);
    for (const [name, alias = name] of listed.map((each) => each.split(" as "))) {
      module.foreign.set(alias, [source, name]);
      if (keyword === "export") module.exported.push(alias);
    }
    const name = DECLARED.exec(statement)?.[1];
    if (!name) continue;
    module.own.set(name, (module.own.get(name) ?? "") + statement.replace(/^(?:export )?(?:declare )?/, "").trimEnd());
    if (statement.startsWith("export")) module.exported.push(name);
  }
  return module;
}

/** What each entry exports, and then every declaration that can be reached from those. */
export function listApi(entries: Record<string, string>): string {
  const modules = new Map<string, Module>();
  const moduleAt = (path: string) => modules.get(path) ?? modules.set(path, readModule(path)).get(path);
  const reached = new Map<string, string>();

  function reach(path: string, name: string): void {
    if (MACHINERY.test(path) || reached.has(`${name} ${path}`)) return;
    const { own, foreign } = moduleAt(path);
    if (foreign.has(name)) reach(...foreign.get(name));
    if (!own.has(name)) return;
    // The fields of the APIs are Kafka's own, and the vectors hold them.
    const text = own.get(name);
    if (/protocol[/\\]apis[/\\](?!index\.)/.test(path)) return;
    const declaration = name === "apis" ? ["const apis:", ...text.match(/^ {4}\w+(?=:)/gm)].join("\n") : text;
    reached.set(`${name} ${path}`, declaration.replace(/import\("[^"]*"\)\./g, ""));
    for (const [, from, word] of declaration.matchAll(/(?:import\("(.*?)\.[tj]s"\)\.)?(\w+)/g)) {
      reach(from ? join(dirname(path), `${from}.d.ts`) : path, word);
    }
  }

  const lists = Object.entries(entries).map(([entry, path]) => {
    const { exported } = moduleAt(path);
    for (const name of exported) reach(path, name);
    return [`${entry} exports:`, ...exported.toSorted()].join("\n    ");
  });
  return `${[...lists, ...[...reached.values()].sort()].join("\n\n")}\n`;
}
