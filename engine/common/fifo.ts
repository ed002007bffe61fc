const MIN_SLACK = 1_024;

/** A queue whose `shift` takes constant time at any length, which an array's does not. */
export class Fifo<Item> {
  /** Empty outside of `head` to `end`. A short queue that runs empty uses the same few places again. */
  private items: (Item | undefined)[] = [];
  private head = 0;
  private end = 0;

  get length(): number {
    return this.end - this.head;
  }

  at(index: number): Item | undefined {
    return index < this.length ? this.items[this.head + index] : undefined;
  }

  push(item: Item): void {
    this.items[this.end++] = item;
  }

  pop(): Item | undefined {
    return this.length > 0 ? this.takeAt(--this.end) : undefined;
  }

  shift(): Item | undefined {
    if (this.length === 0) return undefined;
    const item = this.takeAt(this.head++);
    const isDue = this.head >= MIN_SLACK && this.head * 2 >= this.end;
    if (isDue) this.items = this.items.slice(this.head, this.end);
    if (isDue || this.length === 0) {
      this.end -= this.head;
      this.head = 0;
    }
    return item;
  }

  private takeAt(place: number): Item | undefined {
    const item = this.items[place];
    this.items[place] = undefined;
    return item;
  }
}
