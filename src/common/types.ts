/** `Then` if a member of one union is assignable to the other, and otherwise `never`. */
export type IfRelated<A, B, Then> = (A extends B ? Then : never) | (B extends A ? Then : never);
