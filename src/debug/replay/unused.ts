/** For each list, the items that were unused when last checked, in reverse order. */
const remainders = new WeakMap<readonly object[], object[]>();

/** The first unused items of a list. The cost does not grow with the number of used items. */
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

/** How many recorded steps are searched for a match, forwards or backwards. */
export const LOOKAHEAD = 200;
