/**
 * Sends the messages of a read or a publish between threads as one list of their fields. Copying an object
 * looks up each field's name again, which takes over four times as long.
 */
import type { AdminCall } from "../../engine/admin/calls";
import type { Header, MessagePage, MessageView, NewMessage } from "../../engine/admin/types";

/** With every field named, so that the compiler asks for a new one here too. */
type Whole<Message> = { [Field in keyof Required<Message>]: Message[Field] };
type Flat = unknown[];

const VIEW_FIELDS = 9;
const NEW_FIELDS = 7;

const ifAny = (headers: Header[] | undefined): Header[] | undefined =>
  headers?.length ? headers : undefined;

function flattenViews(views: readonly MessageView[]): Flat {
  const flat: Flat = [];
  for (const { partition, offset, timestamp, key, value, encoding, headers, valueBytes, truncated } of views)
    flat.push(
      partition,
      offset,
      timestamp,
      key,
      value,
      encoding === "utf8",
      ifAny(headers),
      valueBytes,
      truncated,
    );
  return flat;
}

function viewsIn(flat: Flat): MessageView[] {
  const views: Whole<MessageView>[] = [];
  for (let at = 0; at < flat.length; at += VIEW_FIELDS) {
    views.push({
      partition: flat[at] as number,
      offset: flat[at + 1] as number,
      timestamp: flat[at + 2] as number,
      key: flat[at + 3] as string | null,
      value: flat[at + 4] as string | null,
      encoding: flat[at + 5] ? "utf8" : "base64",
      headers: (flat[at + 6] as Header[] | undefined) ?? [],
      valueBytes: flat[at + 7] as number,
      truncated: flat[at + 8] as boolean,
    });
  }
  return views;
}

function flattenNew(messages: readonly NewMessage[]): Flat {
  const flat: Flat = [];
  for (const { key, value, encoding, headers, tag, id, timestamp } of messages)
    flat.push(key, value, encoding === "base64", ifAny(headers), tag, id, timestamp);
  return flat;
}

function newMessagesIn(flat: Flat): NewMessage[] {
  const messages: Whole<NewMessage>[] = [];
  for (let at = 0; at < flat.length; at += NEW_FIELDS) {
    messages.push({
      key: flat[at] as string | null | undefined,
      value: flat[at + 1] as string | null,
      encoding: flat[at + 2] ? "base64" : "utf8",
      headers: flat[at + 3] as Header[] | undefined,
      tag: flat[at + 4] as string | undefined,
      id: flat[at + 5] as string | undefined,
      timestamp: flat[at + 6] as number | undefined,
    });
  }
  return messages;
}

function converting<Sent, Read>(
  call: AdminCall,
  published: (messages: Sent[]) => unknown[],
  read: (items: Read[]) => unknown[],
): AdminCall {
  return async (method, request, caller) => {
    if (method === "publish") {
      const publish = request as { messages: Sent[] };
      return call(method, { ...publish, messages: published(publish.messages) }, caller);
    }
    const outcome = await call(method, request, caller);
    if (method !== "readMessages" || "error" in outcome) return outcome;
    const page = outcome.value as Omit<MessagePage, "items"> & { items: Read[] };
    return { value: { ...page, items: read(page.items) } };
  };
}

/** For the thread that calls. */
export const callingFlat = (call: AdminCall): AdminCall => converting(call, flattenNew, viewsIn);

/** For the engine's. */
export const servingFlat = (call: AdminCall): AdminCall => converting(call, newMessagesIn, flattenViews);
