import { BrokerError, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import type { Damage } from "../types";

const MAX_REPORTS_PER_FILE = 16;

/** What has gone wrong on the disk since the node started. */
export class StorageHealth {
  readonly failures: string[] = [];
  /** Writes that the disk refused for lack of space, and that wait to be tried again. */
  stalledWrites = 0;
  /** Once set, they fail instead. */
  shuttingDown = false;
  private readonly positionsByFile = new Map<string, Set<number>>();

  constructor(private readonly logger: Logger) {}

  get isSound(): boolean {
    return this.positionsByFile.size === 0;
  }

  get damage(): Damage[] {
    return [...this.positionsByFile].flatMap(([file, positions]) =>
      [...positions].map((position) => ({ file, position })),
    );
  }

  reportDamage(file: string, position: number): BrokerError {
    const positions = this.positionsByFile.get(file) ?? new Set();
    this.positionsByFile.set(file, positions);
    if (!positions.has(position) && positions.size < MAX_REPORTS_PER_FILE) {
      positions.add(position);
      this.logger.error(
        { file, position },
        "A log file is damaged; the damaged bytes are kept and not served",
      );
    }
    return new BrokerError("DATA_DAMAGED", `${file} is damaged at position ${position}`);
  }

  forget(file: string): void {
    this.positionsByFile.delete(file);
  }

  reportFailure(place: string, cause: unknown): BrokerError {
    const message = `Writing to ${place} failed (${messageOf(cause)}). It takes no more writes until the node restarts.`;
    this.failures.push(message);
    this.logger.error({ place, error: messageOf(cause) }, "A write or sync failed");
    return new BrokerError("STORAGE_FAILED", message, { cause });
  }
}
