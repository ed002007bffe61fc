/** The end of the chain has no change yet. */
interface Link {
  change?: readonly [topic: string, value: Buffer | null];
  next?: Link;
}

/** What a shard has been given since some moment. Only its followers keep the chain, so with none it holds nothing. */
export class News {
  private end: Link = {};

  add(topic: string, value: Buffer | null): void {
    this.end.change = [topic, value];
    this.end.next = {};
    this.end = this.end.next;
  }

  /** Returns what tells each topic's last value from now on. */
  follow(): () => Map<string, Buffer | null> {
    const start = this.end;
    return () => {
      const values = new Map<string, Buffer | null>();
      for (let link: Link | undefined = start; link?.change; link = link.next) values.set(...link.change);
      return values;
    };
  }
}
