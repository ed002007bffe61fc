import type { Logger } from "../../engine/common/logger";
import { type Pems, Transports } from "../../engine/protocols/transport/certificate";
import type { Audience, Pem } from "../../engine/protocols/transport/types";
import type { TransportPlan } from "../config/transport";
import { WatchedCertificate } from "./watched-certificate";

export interface NodeCertificates {
  /** For the engine's thread to start with. */
  readonly pems: Pems;
  /** For this thread's listener. */
  readonly transports: Transports;
  /** From now on, both threads follow the files, and SIGHUP reloads them. */
  follow(
    tellEngine: (audience: Audience, pem: Pem) => Promise<void>,
    logger: Logger,
    signal: AbortSignal,
  ): void;
}

/** Only the main thread reads the files, so that every listener changes to the same certificate. */
export async function loadCertificates({ policies, files }: TransportPlan): Promise<NodeCertificates> {
  const watched = new Map<Audience, WatchedCertificate>();
  for (const [audience, each] of Object.entries(files)) {
    watched.set(audience as Audience, await WatchedCertificate.load(each));
  }
  const pems = Object.fromEntries([...watched].map(([audience, { pem }]) => [audience, pem]));
  const transports = new Transports(policies, pems);
  return {
    pems,
    transports,
    follow(tellEngine, logger, signal) {
      for (const [audience, certificate] of watched) {
        const use = (pem: Pem): Promise<void> => {
          transports.replace(audience, pem);
          return tellEngine(audience, pem);
        };
        process.on("SIGHUP", certificate.watch(use, logger, signal));
      }
    },
  };
}
