import type { Broker } from "../../types";
import type { MessageAdmin, SegmentAdmin } from "../types";
import { MessageReader, type ReadObserver } from "./message-reader";
import { Publisher } from "./publisher";
import { SegmentBrowser } from "./segment-browser";

export interface MessageAdminOptions {
  readonly broker: Broker;
  /** Told of the messages that each page serves, and their stored size. */
  readonly onRead: ReadObserver;
}

export function createMessageAdmin({ broker, onRead }: MessageAdminOptions): MessageAdmin & SegmentAdmin {
  const publisher = new Publisher(broker.topics);
  const reader = new MessageReader(broker, onRead);
  const browser = new SegmentBrowser(broker);
  return {
    publish: (request) => publisher.publish(request),
    readMessages: (request) => reader.read(request),
    tailMessages: (request) => reader.tail(request),
    listSegments: (request) => browser.listSegments(request),
    listIndexEntries: (request) => browser.listIndexEntries(request),
    getBatch: (request) => browser.getBatch(request),
    getKeyIndex: (request) => browser.getKeyIndex(request),
  };
}
