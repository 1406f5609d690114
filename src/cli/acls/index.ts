import type { Acl } from "../../admin/acl-bindings.ts";
import { counted } from "../../common/text.ts";
import type { AdminClient } from "../../index.ts";
import { confirm } from "../confirm.ts";
import { outcomesOf } from "../outcomes.ts";
import type { Line, Report } from "../report.ts";
import { printDiagnostic } from "../stderr.ts";
import { defineTool } from "../tool.ts";
import { ACTIONS_BY_FLAG, FLAGS, type Flags, FOOTER } from "./flags.ts";
import { changesOf, type Entry, principalsOf, type Resource, resourcesOf } from "./options.ts";

export const acls = defineTool({
  usage: "acls --bootstrap-server <host:port> (--list | --add | --remove) [flags]",
  flags: FLAGS,
  footer: FOOTER,
  actions: { list, add, remove },
  actionsByFlag: ACTIONS_BY_FLAG,
});

async function list(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const [resources, principals] = [resourcesOf(flags), principalsOf(flags, "principal")];
  const found = await Promise.all((resources.length > 0 ? resources : [{}]).map((each) => admin.describeAcls(each)));
  const byText = new Map(found.flat().map((acl) => [bindingText(acl), acl]));
  const all = [...byText.keys()].sort().map((text) => byText.get(text) as Acl);
  if (principals.length === 0) await report.print(all, () => listing(all));
  for (const principal of principals) {
    const own = all.filter((acl) => acl.principal === principal);
    await report.print(own, () => [`ACLs for principal \`${principal}\``, ...listing(own)]);
  }
}

/** `sorted` has the ACLs of each resource together. */
function listing(sorted: Acl[]): Line[] {
  const headings = sorted.map((acl) => `Current ACLs for resource \`${patternText(acl)}\`:`);
  return sorted.flatMap((acl, at): Line[] => [
    ...(headings[at] === headings[at - 1] ? [] : [headings[at] as string]),
    ["", entryText(acl)],
    ...(headings[at] === headings[at + 1] ? [] : [""]),
  ]);
}

async function add(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  for (const { resource, entries } of changesOf(flags, printDiagnostic)) {
    const existing = new Set((await admin.describeAcls(resource)).map(bindingText));
    const wanted = entries.map((entry) => ({ ...resource, ...entry }) as Acl);
    const old = wanted.filter((acl) => existing.has(bindingText(acl)));
    const fresh = wanted.filter((acl) => !old.includes(acl));
    await report.print(
      old.map((acl) => ({ ...acl, added: false })),
      () => old.map((acl) => `Acl ${bindingText(acl)} already exists.`),
    );
    if (fresh.length === 0) continue;
    await report.print([], () => [`Adding ACLs for resource \`${patternText(resource)}\`: `, ...indented(fresh), ""]);
    const added = report.successes(await outcomesOf(admin.createAcls(fresh)));
    await report.print(added.map((acl) => ({ ...acl, added: true })));
  }
}

async function remove(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  for (const { resource, entries } of changesOf(flags, printDiagnostic)) {
    const filter = `resource filter \`${patternText(resource)}\``;
    const question =
      entries.length === 0
        ? [`Are you sure you want to delete all ACLs for ${filter}?`]
        : ["Are you sure you want to remove ACLs: ", ...indented(entries), ` from ${filter}?`];
    if (!flags.force && !(await confirm(question))) continue;
    const filters = entries.length === 0 ? [resource] : entries.map((entry) => ({ ...resource, ...entry }));
    const matches = report.successes(await outcomesOf(admin.deleteAcls(filters)));
    const removed = matches.flat();
    await report.print(removed.map((acl) => ({ ...acl, removed: true })));
    // After a failure, such as a timeout, the number is not known.
    if (report.isJson || matches.length < filters.length) continue;
    // Kafka's tool prints nothing, so a filter that matches nothing looks like success.
    printDiagnostic(`Removed ${counted(removed.length, "ACL")} for ${filter}.`);
    if (entries.length > 0 && (removed.length === 0 || !flags.operation)) await noteRemaining(admin, resource, entries);
  }
}

/** The operation All matches only itself, so a removal that looks complete may leave a principal all its rights. */
async function noteRemaining(admin: AdminClient, resource: Resource, entries: Entry[]): Promise<void> {
  const principals = new Set(entries.map(({ principal }) => principal));
  const left = (await admin.describeAcls(resource)).filter(({ principal }) => principals.has(principal));
  if (left.length === 0) return;
  const lines = left.map((acl) => `  ${entryText(acl)}`);
  printDiagnostic(["These remain. To remove one, give its --operation and its host:", ...lines].join("\n"));
}

const indented = (entries: Entry[]) => entries.map((entry, at) => [at === 0 ? " " : "", entryText(entry)]);

const constant = (name: string) => name.toUpperCase().replaceAll("-", "_");

function patternText({ resourceType, resourceName, patternType }: Resource): string {
  const type = constant(patternType ?? "any");
  return `ResourcePattern(resourceType=${constant(resourceType)}, name=${resourceName}, patternType=${type})`;
}

function entryText({ principal, host, operation, permissionType }: Entry): string {
  return `(principal=${principal}, host=${host}, operation=${constant(operation)}, permissionType=${constant(permissionType)})`;
}

function bindingText(acl: Acl): string {
  return `(pattern=${patternText(acl)}, entry=${entryText(acl)})`;
}
