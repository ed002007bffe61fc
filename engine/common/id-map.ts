const IDS_PER_PAGE = 128;

/** A map for ids that are handed out in runs. Among many, a look-up misses the CPU's cache once, and a Map's thrice. */
export class IdMap<Value extends object> {
  private readonly pages = new Map<number, (Value | undefined)[]>();

  get(id: number): Value | undefined {
    return this.pages.get(Math.floor(id / IDS_PER_PAGE))?.[id % IDS_PER_PAGE];
  }

  set(id: number, value: Value): void {
    const number = Math.floor(id / IDS_PER_PAGE);
    const page = this.pages.get(number) ?? new Array(IDS_PER_PAGE).fill(undefined);
    page[id % IDS_PER_PAGE] = value;
    this.pages.set(number, page);
  }

  delete(id: number): void {
    const number = Math.floor(id / IDS_PER_PAGE);
    const page = this.pages.get(number);
    if (!page) return;
    page[id % IDS_PER_PAGE] = undefined;
    if (!page.some(Boolean)) this.pages.delete(number);
  }

  *keys(): Generator<number> {
    for (const [number, page] of this.pages) {
      for (let at = 0; at < IDS_PER_PAGE; at++) if (page[at]) yield number * IDS_PER_PAGE + at;
    }
  }

  clear(): void {
    this.pages.clear();
  }
}
