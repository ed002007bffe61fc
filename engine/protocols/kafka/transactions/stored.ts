/**
 * The entries of the internal table `transactions`. The key is the transactional id. The value is a version byte
 * (1) and the `ProducerFields` as JSON, with each transaction's participants as a list.
 */
import { BrokerError } from "../../../common/errors";
import type { ProducerFields, Transaction } from "./producer";

const VERSION = 1;

const withList = (transaction: Transaction | undefined): object | undefined =>
  transaction && { ...transaction, participants: [...transaction.participants] };

export function encodeProducer(fields: ProducerFields): Buffer {
  const stored = { ...fields, open: withList(fields.open), ending: withList(fields.ending) };
  return Buffer.from(String.fromCharCode(VERSION) + JSON.stringify(stored));
}

export function decodeProducer(value: Buffer): ProducerFields {
  if (value[0] !== VERSION)
    throw new BrokerError("DATA_DAMAGED", "A transaction was stored by a newer release of BraidMQ");
  const fields = JSON.parse(value.toString("utf8", 1));
  for (const transaction of [fields.open, fields.ending]) {
    if (transaction) transaction.participants = new Set(transaction.participants);
  }
  return fields;
}
