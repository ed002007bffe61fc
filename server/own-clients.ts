/**
 * Connections to a listener that this process or its child has just opened on this machine. They do not check the
 * certificate, which names the address that others use and may come from any authority.
 */
import { once } from "node:events";
import { request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { connect, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";

export interface OwnAddress {
  readonly host: string;
  readonly port: number;
  readonly tls?: boolean;
}

export function connectToOwn({ host, port, tls }: OwnAddress): Socket {
  return (tls ? connectTls({ host, port, rejectUnauthorized: false }) : connect({ host, port })).setNoDelay();
}

export async function requestOwn(
  url: string,
  options: RequestOptions,
  body?: string,
): Promise<{ ok: boolean; text: string }> {
  const send = url.startsWith("https:") ? httpsRequest : httpRequest;
  const request = send(url, { ...options, rejectUnauthorized: false }).end(body);
  const [response] = (await once(request, "response")) as [IncomingMessage];
  // An error from here on also ends the response.
  request.on("error", () => {});
  return { ok: (response.statusCode as number) < 300, text: await text(response) };
}
