import type { Namespace, Origin, StorageChoice, Topic, TopicSettings } from "../types";
import type { Definition } from "./definition";

/** The only object that an idle topic has. */
export class TopicRow implements Topic {
  deleted = false;
  /** The epoch second at which retention next looks at it; 0 for never. */
  retentionDueAt = 0;

  constructor(
    readonly id: number,
    readonly name: string,
    readonly createdAt: number,
    readonly groupSlot: number,
    public definition: Definition,
  ) {}

  get namespace(): Namespace {
    return this.definition.namespace;
  }
  get origin(): Origin | undefined {
    return this.definition.origin?.kind;
  }
  get partitionCount(): number {
    return this.definition.partitionCount;
  }
  get storage(): StorageChoice {
    return this.definition.storage;
  }
  get settings(): TopicSettings {
    return this.definition.settings;
  }

  *partitionIds(): Generator<number> {
    for (const [idStep, count] of this.definition.runs) {
      for (let step = 0; step < count; step++) yield this.id + idStep + step;
    }
  }
}
