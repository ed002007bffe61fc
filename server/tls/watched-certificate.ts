import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../engine/common/errors";
import type { Logger } from "../../engine/common/logger";
import type { Pem } from "../../engine/protocols/transport/types";
import { type CertificateFiles, checked, readTexts } from "./certificate-files";

const POLL_MS = 1000;

/**
 * A certificate that follows its files. They are read again and compared, since no event of the file system covers
 * every way to replace one: a rename, a swapped link to it or to a folder above it, another machine's write.
 */
export class WatchedCertificate {
  private problem: string | undefined;
  private turn: Promise<void> = Promise.resolve();

  private constructor(
    private readonly files: CertificateFiles,
    private texts: Pem,
    /** As at the start. */
    readonly pem: Pem,
  ) {}

  static async load(files: CertificateFiles): Promise<WatchedCertificate> {
    const texts = await readTexts(files);
    return new WatchedCertificate(files, texts, checked(files, texts));
  }

  /** Returns a function that looks at once, and logs its outcome even if nothing is new. */
  watch(use: (pem: Pem) => Promise<void>, logger: Logger, signal: AbortSignal): () => Promise<void> {
    const look = (isAsked: boolean): Promise<void> => {
      this.turn = this.turn.then(() => this.look(use, logger, isAsked));
      return this.turn;
    };
    const poll = async (): Promise<void> => {
      while (await sleep(POLL_MS, true, { ref: false, signal }).catch(() => false)) await look(false);
    };
    void poll();
    return () => look(true);
  }

  private async look(use: (pem: Pem) => Promise<void>, logger: Logger, isAsked: boolean): Promise<void> {
    const file = this.files.cert.path;
    const audience = this.files.peerHost ? "peers" : "clients";
    try {
      const texts = await readTexts(this.files);
      if (isAsked || !isDeepStrictEqual(texts, this.texts)) {
        await use(checked(this.files, texts));
        this.texts = texts;
        logger.info({ file, audience }, "Reloaded the certificate");
      }
      this.problem = undefined;
    } catch (error) {
      const reason = messageOf(error);
      if (isAsked || reason !== this.problem)
        logger.warn({ file, audience, reason }, "Keeping the old certificate");
      this.problem = reason;
    }
  }
}
