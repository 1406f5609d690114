import { type Address, formatAddress } from "../common/transport.ts";

/** A broker. The entries of `bootstrap.servers`, whose ids are not known, are numbered -1, -2 and so on. */
export interface Node extends Address {
  readonly id: number;
}

export function describeNode(node: Node): string {
  return `${node.id < 0 ? "bootstrap server" : `broker ${node.id} at`} ${formatAddress(node)}`;
}
