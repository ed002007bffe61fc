import { Pacer } from "../../common/pacer";
import type { FrameFile } from "../files/frame-file";
import { KeyFileDamaged, KeyFileReader } from "./key-file-reader";

/**
 * Reads all of a log file's key index, changing nothing, and returns its first fault. An
 * index that is absent, or covers only the start of the log file, has none.
 */
export async function checkKeyFile(
  logFile: FrameFile,
): Promise<{ file: string; position: number; message: string } | undefined> {
  const reader = new KeyFileReader(logFile);
  try {
    const { sections, damagedAt } = await reader.sections();
    for (const section of sections) await reader.forEachChain(section, new Pacer(), () => {});
    if (damagedAt !== undefined) throw new KeyFileDamaged(damagedAt);
    return undefined;
  } catch (error) {
    if (!(error instanceof KeyFileDamaged)) throw error;
    return { file: reader.name, position: error.position, message: "the key index is damaged here" };
  } finally {
    reader.handle.retire();
  }
}
