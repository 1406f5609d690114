/** Of each list, what is not known to be used, with the next last. */
const remainders = new WeakMap<readonly object[], object[]>();

/** The first items of a list that are not used, in time that does not grow with those that are. */
export function nextUnused<T extends { readonly isUsed: boolean }>(list: readonly T[], most = 1): T[] {
  const rest = (remainders.get(list) as T[] | undefined) ?? list.toReversed();
  remainders.set(list, rest);
  const found: T[] = [];
  while (found.length < most && rest.length > 0) {
    const item = rest.pop() as T;
    if (!item.isUsed) found.push(item);
  }
  rest.push(...found.toReversed());
  return found;
}

/** How far ahead of its turn a recorded answer is looked for, and how far back. */
export const LOOKAHEAD = 200;
