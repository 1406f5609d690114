/** No name is this long, and the cost of a comparison grows with the length. */
const MAX_LENGTH = 100;
const MAX_EDITS = 3;
const LETTERS_PER_EDIT = 4;

/** The candidate that takes the fewest edits to reach from `word`, however many that is. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const start = word.slice(0, MAX_LENGTH).toLowerCase();
  let best: string | undefined;
  let bestDistance = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    const distance = editDistance(start, candidate.toLowerCase());
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

/** The candidate that `word` is probably a misspelling of, if there is one. Letter case and separators are ignored. */
export function nearMiss(word: string, candidates: Iterable<string>): string | undefined {
  const letters = lettersOf(word.slice(0, MAX_LENGTH));
  let best: string | undefined;
  let bestDistance = MAX_EDITS + 1;
  for (const candidate of candidates) {
    const other = lettersOf(candidate);
    const distance = editDistance(letters, other);
    const allowed = Math.max(1, Math.max(letters.length, other.length) / LETTERS_PER_EDIT);
    if (distance <= allowed && distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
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
