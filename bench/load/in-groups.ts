/** Below the 100 that some brokers give as their listen backlog. */
const CONNECTING_AT_ONCE = 50;

export async function inGroups<Value>(
  count: number,
  work: (index: number) => Promise<Value>,
): Promise<Value[]> {
  const values: Value[] = [];
  let next = 0;
  const workInTurn = async (): Promise<void> => {
    for (let index = next++; index < count; index = next++) values[index] = await work(index);
  };
  await Promise.all(Array.from({ length: CONNECTING_AT_ONCE }, workInTurn));
  return values;
}
