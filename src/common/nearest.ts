/** The candidate that takes the fewest edits to reach from `word`. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  // No name is this long, and the cost grows with the length.
  const start = word.slice(0, 100).toLowerCase();
  let best: string | undefined;
  let bestDistance = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    const distance = editDistance(start, candidate.toLowerCase());
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 0; row < from.length; row++) {
    const current = [row + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (above[column] as number) + (from[row] === to[column] ? 0 : 1);
      current.push(Math.min(replace, (above[column + 1] as number) + 1, (current[column] as number) + 1));
    }
    above = current;
  }
  return above[to.length] as number;
}
