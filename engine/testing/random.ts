/** A seeded generator (mulberry32), so that a failure replays from its seed. */
export function seeded(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const fraction = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(fraction() * limit);
  return {
    below,
    chance: (share: number) => fraction() < share,
    pick: <Item>(items: readonly Item[]) => items[below(items.length)] as Item,
  };
}

export type Random = ReturnType<typeof seeded>;

/** `SEEDS=5000 npx vitest run FILE` tries more than the usual number. */
export const seeds = (usual: number) =>
  Array.from({ length: Number(process.env.SEEDS ?? usual) }, (_, seed) => seed);
