declare module "buffer-layout" {
  export interface Layout<T> {
    readonly span: number;
    decode(buffer: Buffer, offset?: number): T;
    encode(values: Partial<T>, buffer: Buffer, offset?: number): number;
  }
  interface Member<Name extends string, T> extends Layout<T> {
    readonly property: Name;
  }
  type Integer = <Name extends string>(property: Name) => Member<Name, number>;

  const layout: Record<"u8" | "u16" | "u32" | "u16be" | "u32be", Integer> & {
    blob<Name extends string>(length: number, property: Name): Member<Name, Buffer>;
    struct<Members extends Member<string, unknown>[]>(
      members: Members,
    ): Layout<{ [Each in Members[number] as Each["property"]]: ReturnType<Each["decode"]> }>;
  };
  export default layout;
}
