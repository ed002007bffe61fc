/** Parsers for the text of a setting. Each throws an error that says what it expected. */
import { isIP } from "node:net";
import { CLIENT_AUTHS, type ClientAuth } from "../../engine/protocols/transport/types";
import { PROTOCOLS, type Protocol } from "../../engine/topics/types";

export type Parser<Value> = (text: string) => Value;

export function expected(what: string): never {
  throw new Error(`expected ${what}`);
}

export function integer(min: number, max: number): Parser<number> {
  return (text) =>
    /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max
      ? Number(text)
      : expected(`a whole number from ${min} to ${max}`);
}

export function oneOf<const Name extends string>(names: readonly Name[]): Parser<Name> {
  return (text) => names.find((name) => name === text) ?? expected(`one of ${names.join(", ")}`);
}

export function listOf<Item>(parseItem: Parser<Item>): Parser<Item[]> {
  return (text) =>
    text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean)
      .map(parseItem);
}

export const path: Parser<string> = (text) => text || expected("a path");
export const address: Parser<string> = (text) => text || expected("a URL");
export const onOrOff: Parser<boolean> = (text) =>
  /^(true|on|yes|1)$/i.test(text) || (!/^(false|off|no|0)$/i.test(text) && expected("true or false"));
export const userName: Parser<string> = (text) => text || expected("a user's name");

/** `MB` is 1000² bytes. `MiB` and a bare `M` are 1024². */
export const byteSize: Parser<number> = (text) => {
  const [, amount, prefix = "", suffix = ""] =
    /^(\d+(?:\.\d+)?) ?(?:([kmgt])(ib|i|b)?|b)?$/.exec(text.toLowerCase()) ?? [];
  const bytes = Math.floor(
    Number(amount) * (suffix === "b" ? 1000 : 1024) ** ["", "k", "m", "g", "t"].indexOf(prefix),
  );
  return Number.isSafeInteger(bytes) ? bytes : expected("a size, such as 512MiB or 2GB");
};

/** In lower case, and an IPv6 address without brackets. */
export const hostName: Parser<string> = (text) => {
  const host = text.toLowerCase().replace(/^\[(.*)\]$/, "$1");
  const named = /^[\w-]+(\.[\w-]+)*$/.test(host) && /[a-z]/.test(host);
  return named || isIP(host) ? host : expected("a host name or IP address, with no port");
};

export const addressRange: Parser<string> = (text) => {
  const [, address = "", bits = "0"] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const isRange = isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
  return isRange ? text : expected("an IP address, or a range such as 10.0.0.0/8");
};

function originLike(example: string): Parser<string> {
  return (text) => {
    const url = URL.parse(text);
    return url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !url.host.includes("*")
      ? url.origin
      : expected(`a URL with no path, such as ${example}`);
  };
}

export const origin: Parser<string> = originLike("https://broker.example.com");
export const etcdUrl: Parser<string> = originLike("http://127.0.0.1:2379");

export const port: Parser<number> = integer(0, 65_535);

const UNIT_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

/** Such as `90s` or `7d`, in milliseconds. NaN for any other text. */
export function spanMsOf(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?(ms|[smhdw])$/.exec(text) ?? [];
  return Math.round(Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
}

const MAX_DURATION_MS = 3_600_000;

/** In milliseconds. The unit is required, since 2 and 2000 are both likely ways to write two seconds. */
export const duration: Parser<number> = (text) => {
  const ms = /[sm]$/.test(text) ? spanMsOf(text) : Number.NaN;
  return ms >= 1000 && ms <= MAX_DURATION_MS ? ms : expected("a time from 1s to 60m, such as 10s or 1500ms");
};

/** In milliseconds. */
export const days: Parser<number> = (text) =>
  /^[1-9]\d{0,4} ?d$/.test(text)
    ? Number.parseInt(text, 10) * 86_400_000
    : expected("whole days, such as 90d");

export const wholeSeconds: Parser<number> = (text) => {
  const seconds = duration(text) / 1000;
  return Number.isInteger(seconds) ? seconds : expected("whole seconds, such as 2s");
};

/** Ends in a slash, so that `/a` and `/ab` share no key. */
export const keyPrefix: Parser<string> = (text) =>
  text ? text.replace(/\/?$/, "/") : expected("a prefix, such as /braidmq");

/** `MODE` for every listener, or `LISTENER=MODE` for one. */
export const clientAuth: Parser<{ listener: Protocol | undefined; mode: ClientAuth }> = (text) => {
  const [, listener, mode = ""] = /^(?:(.*)=)?(.*)$/s.exec(text) ?? [];
  return {
    listener: listener === undefined ? undefined : oneOf(PROTOCOLS)(listener),
    mode: oneOf(CLIENT_AUTHS)(mode),
  };
};

export interface MappedPort {
  readonly port: number;
  readonly advertisedHost: string;
  readonly advertisedPort: number;
}

export const mappedPort: Parser<MappedPort> = (text) => {
  const [, bound = "", host = "", advertised = ""] =
    /^(\d+)=(\[.+\]|[^:]+):(\d+)$/.exec(text) ?? expected("PORT=HOST:PORT, such as 29092=localhost:19092");
  const fixedPort = integer(1, 65_535);
  return { port: fixedPort(bound), advertisedHost: hostName(host), advertisedPort: fixedPort(advertised) };
};
