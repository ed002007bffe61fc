/** The first few of very many items, in little memory and with no long sort. */
export class Top<Item> {
  private readonly kept: Item[] = [];

  constructor(
    private readonly limit: number,
    private readonly order: (a: Item, b: Item) => number,
  ) {}

  add(item: Item): void {
    if (this.kept.push(item) > 4 * this.limit) this.items();
  }

  items(): Item[] {
    this.kept.sort(this.order).splice(this.limit);
    return this.kept;
  }
}
