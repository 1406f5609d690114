/** Longer than any topic's name. The cost of a comparison grows with the length. */
const MAX_LENGTH = 255;
const MAX_EDITS = 3;
const LETTERS_PER_EDIT = 4;

/** The candidate that `word` is probably a misspelling of, if there is one. Letter case and separators are ignored. */
export function nearMiss(word: string, candidates: Iterable<string>): string | undefined {
  const letters = lettersOf(word.slice(0, MAX_LENGTH));
  let best: string | undefined;
  let bestDistance = MAX_EDITS + 1;
  for (const candidate of candidates) {
    const other = lettersOf(candidate);
    if (Math.abs(letters.length - other.length) > MAX_EDITS) continue;
    const distance = editDistance(letters, other);
    const longest = Math.max(letters.length, other.length);
    // One edit is half of a two-letter word, so such words are not alike.
    const allowed = longest <= 2 ? 0 : Math.max(1, longest / LETTERS_PER_EDIT);
    if (distance <= allowed && distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

/** A sentence to append to a message, with its leading space. It is empty if no candidate is near. */
export function didYouMean(word: string, candidates: Iterable<string>, show = (name: string) => `"${name}"`): string {
  const meant = nearMiss(word, candidates);
  return meant === undefined ? "" : ` Did you mean ${show(meant)}?`;
}

/** The same for "groupId", "GROUP_ID" and "group.id". */
function lettersOf(name: string): string {
  return name.toLowerCase().replace(/[\s._-]/g, "");
}

/** Counts insertions, deletions, replacements, and swaps of two adjacent letters. */
function editDistance(from: string, to: string): number {
  let twoAbove: number[] = [];
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 0; row < from.length; row++) {
    const current = [row + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (above[column] as number) + (from[row] === to[column] ? 0 : 1);
      const isSwap = from[row] === to[column - 1] && from[row - 1] === to[column];
      const swap = isSwap ? (twoAbove[column - 1] as number) + 1 : replace;
      current.push(Math.min(replace, swap, (above[column + 1] as number) + 1, (current[column] as number) + 1));
    }
    [twoAbove, above] = [above, current];
  }
  return above[to.length] as number;
}
