/** What each type of exchange makes of its bindings. */
import { SetMap } from "../../../common/set-map";
import type { MatchType } from "../topology/entries";
import type { Binding } from "../topology/topology";
import type { FieldTable } from "../wire/field-table";
import { HeadersMatcher } from "./headers-matcher";
import { TopicTrie } from "./topic-trie";

/** All that routing reads of a message. */
export interface Address {
  readonly routingKey: string;
  readonly moreKeys: readonly string[];
  readonly headers: FieldTable | undefined;
}

export interface Matcher {
  add(binding: Binding): void;
  delete(binding: Binding): void;
  /** Adds the bindings that match to `found`, some perhaps twice. */
  match(address: Address, found: Binding[]): void;
}

interface KeyIndex {
  add(bindingKey: string, binding: Binding): void;
  delete(bindingKey: string, binding: Binding): void;
  match(routingKey: string, found: Binding[]): void;
}

class ExactKeys extends SetMap<string, Binding> implements KeyIndex {
  match(routingKey: string, found: Binding[]): void {
    for (const binding of this.get(routingKey)) found.push(binding);
  }
}

class KeyMatcher implements Matcher {
  constructor(private readonly index: KeyIndex) {}

  add(binding: Binding): void {
    this.index.add(binding.routingKey, binding);
  }

  delete(binding: Binding): void {
    this.index.delete(binding.routingKey, binding);
  }

  match({ routingKey, moreKeys }: Address, found: Binding[]): void {
    this.index.match(routingKey, found);
    if (moreKeys.length === 0) return;
    // Repeats are dropped key by key, or many keys would multiply the bindings that they all match.
    const all = new Set<Binding>();
    for (const key of new Set(moreKeys)) {
      const ofKey: Binding[] = [];
      this.index.match(key, ofKey);
      for (const binding of ofKey) all.add(binding);
    }
    for (const binding of all) found.push(binding);
  }
}

class FanoutMatcher extends Set<Binding> implements Matcher {
  match(_address: Address, found: Binding[]): void {
    for (const binding of this) found.push(binding);
  }
}

export const NEW_MATCHER: Readonly<Record<MatchType, () => Matcher>> = {
  direct: () => new KeyMatcher(new ExactKeys()),
  topic: () => new KeyMatcher(new TopicTrie()),
  fanout: () => new FanoutMatcher(),
  headers: () => new HeadersMatcher(),
};
