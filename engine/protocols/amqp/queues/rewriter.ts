/**
 * Edits and routes a run of messages. An edit reads and changes only a few headers, and messages that share
 * those share its outcome, so it is worked out once for them all. Their other headers are passed on as they are.
 */
import type { Targets } from "../../../queues/types";
import { type EncodedHeaders, encodeHeaders } from "../../../records/batch-builder";
import type { NewRecord, RecordHeader } from "../../../records/record";
import { BCC, EXCHANGE, HEADER_NAMES, ROUTING_KEY } from "../records/layout";
import { type Message, messageOf, recordOf, withoutUnvouched } from "../records/message";
import { PROPERTY } from "../wire/properties";
import { DEATH_HEADERS } from "./deaths";
import { DELAY_HEADER } from "./delay-header";
import type { Shipment } from "./shipment";

const EDITED: ReadonlySet<string | undefined> = new Set([
  ...[EXCHANGE, ROUTING_KEY, BCC, PROPERTY.headers, PROPERTY.expiration].map(
    (header) => HEADER_NAMES[header],
  ),
  ...DEATH_HEADERS,
  DELAY_HEADER,
]);

export interface Edited {
  readonly attributes: number;
  readonly targets: Targets;
}

/** Changes `message` in place. `variant` is the one that came with it. */
export type Edit<Variant> = (message: Message, attributes: number, variant: Variant) => Edited;

export class Rewriter<Variant extends string | undefined = undefined> {
  private readonly outcomes = new Map<string, Edited & { headers: EncodedHeaders }>();
  private readonly now = Date.now();

  /** With `readsHeaders`, the edit is shown every header. */
  constructor(
    private readonly options: { queueName: string; readsHeaders: boolean; shipment: Shipment },
    private readonly edit: Edit<Variant>,
  ) {}

  add(record: NewRecord, attributes: number, variant: Variant): void {
    const { queueName, readsHeaders, shipment } = this.options;
    const edited: RecordHeader[] = [];
    const headers: RecordHeader[] = [];
    let likeness = `${attributes} ${variant} ${fieldText(record.key)}`;
    for (const header of withoutUnvouched(record, attributes).headers) {
      if (readsHeaders || EDITED.has(header.key)) {
        edited.push(header);
        likeness += `${header.key.length}:${header.key}${fieldText(header.value)}`;
      } else headers.push(header);
    }

    let outcome = this.outcomes.get(likeness);
    if (!outcome) {
      const message = messageOf({ ...record, headers: edited }, queueName);
      outcome = {
        ...this.edit(message, attributes, variant),
        headers: encodeHeaders(recordOf(message, 0).headers),
      };
      this.outcomes.set(likeness, outcome);
    }
    const passedOn = { key: null, value: record.value, headers, timestamp: this.now };
    shipment.add(passedOn, outcome.attributes, outcome.targets, outcome.headers);
  }
}

const fieldText = (field: Buffer | null): string =>
  field ? `${field.length}:${field.toString("latin1")}` : "-";
