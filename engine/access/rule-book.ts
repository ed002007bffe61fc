/** The one decision: which rule, if any, speaks of this user doing this to that. */
import { type Names, Pattern } from "./patterns";
import { PrefixIndex } from "./prefix-index";
import type { Action, Resource, Rule } from "./types";

interface Compiled {
  readonly rule: Rule;
  readonly pattern: Pattern;
  readonly vhost: Pattern;
}

/** The rules that name their users in one way, by resource and by how their patterns start. */
type Shelf = Partial<Record<Resource, PrefixIndex<Compiled>>>;

/** The rules that apply to one client, until the book changes. */
export class OwnRules {
  /** A name that spans levels would reach into another's, so it fills no placeholder of an `allow`. */
  private readonly allowingNames: Names;

  constructor(
    private readonly shelves: readonly Shelf[],
    private readonly names: Names,
  ) {
    const oneLevel = (name: string | undefined): string | undefined =>
      name && !name.includes("/") ? name : undefined;
    this.allowingNames = { user: oneLevel(names.user), clientId: oneLevel(names.clientId) };
  }

  /** A `deny` if one matches, and else an `allow`. */
  find(action: Action, resource: Resource, name: string, vhost: string): Rule | undefined {
    let allowing: Rule | undefined;
    for (const shelf of this.shelves) {
      const index = shelf[resource];
      for (let at = 0; index && at < index.lengthCount; at++) {
        for (const each of index.startsOf(name, at)) {
          const names = this.namesFor(each, action, vhost);
          if (!names || !each.pattern.matches(name, names)) continue;
          if (each.rule.effect === "deny") return each.rule;
          allowing ??= each.rule;
        }
      }
    }
    return allowing;
  }

  allowsFilter(action: Action, filter: string, vhost: string, extent: "some" | "all"): boolean {
    let isAllowed = false;
    for (const { topic } of this.shelves) {
      for (const each of topic?.values() ?? []) {
        const denies = each.rule.effect === "deny";
        const names = this.namesFor(each, action, vhost);
        // To deny some is to refuse all, and only to deny all refuses some.
        const needed = denies === (extent === "all") ? "some" : "all";
        if (!names || !each.pattern.matchesFilter(filter, names, needed)) continue;
        if (denies) return false;
        isAllowed = true;
      }
    }
    return isAllowed;
  }

  allowedStarts(actions: readonly Action[], resource: Resource): string[] {
    return this.shelves
      .flatMap((shelf) => [...(shelf[resource]?.values() ?? [])])
      .filter(
        ({ rule }) => rule.effect === "allow" && rule.actions.some((action) => actions.includes(action)),
      )
      .flatMap(({ pattern }) => pattern.startFor(this.allowingNames) ?? []);
  }

  private namesFor({ rule, vhost: hosts }: Compiled, action: Action, vhost: string): Names | undefined {
    const names = rule.effect === "deny" ? this.names : this.allowingNames;
    if (!rule.actions.includes(action)) return undefined;
    const hasHost = rule.resource === "topic" || rule.resource === "exchange";
    return !hasHost || hosts.matches(vhost, names) ? names : undefined;
  }
}

export class RuleBook {
  readonly rules = new Map<string, Rule>();
  /** By the rule's `user`. */
  private readonly shelves = new Map<string, Shelf>();

  set(id: string, rule: Rule | undefined): void {
    const old = this.rules.get(id);
    if (old) {
      const index = this.shelves.get(old.user)?.[old.resource];
      index?.delete(new Pattern(old.pattern).prefix, (each) => each.rule === old);
      const shelf = this.shelves.get(old.user) ?? {};
      if (Object.values(shelf).every(({ lengthCount }) => lengthCount === 0)) this.shelves.delete(old.user);
      this.rules.delete(id);
    }
    if (!rule) return;
    const shelf = this.shelves.get(rule.user) ?? {};
    const index = shelf[rule.resource] ?? new PrefixIndex<Compiled>();
    const pattern = new Pattern(rule.pattern);
    index.add(pattern.prefix, { rule, pattern, vhost: new Pattern(rule.vhost) });
    shelf[rule.resource] = index;
    this.shelves.set(rule.user, shelf);
    this.rules.set(id, rule);
  }

  for(user: string, clientId: string | undefined): OwnRules {
    const selectors = [user, ...Array.from({ length: user.length + 1 }, (_, at) => `${user.slice(0, at)}*`)];
    const shelves = selectors
      .map((selector) => this.shelves.get(selector))
      .filter((shelf) => shelf !== undefined);
    return new OwnRules(shelves, { user, clientId });
  }
}
