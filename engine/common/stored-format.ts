import { BrokerError } from "./errors";

/** What a later release wrote must be neither misread nor taken for damage and replaced. */
export function refuseLaterFormat(what: string, version: number, knownVersion: number): void {
  if (!(version > knownVersion)) return;
  throw new BrokerError(
    "CANNOT_START",
    `${what} has format version ${version}, and this release reads version ${knownVersion}. Upgrade BraidMQ.`,
  );
}
