import { Pacer } from "../../common/pacer";
import type { FrameFile } from "../files/frame-file";
import { KeyFileDamaged, KeyFileReader } from "./key-file-reader";

/**
 * Reads all of a log file's key index, changing nothing, and returns the position of its first fault. An
 * index that is absent, or covers only the start of the log file, has none.
 */
export async function checkKeyFile(logFile: FrameFile): Promise<number | undefined> {
  const reader = new KeyFileReader(logFile);
  try {
    const { sections, damagedAt } = await reader.sections();
    for (const section of sections) await reader.forEachChain(section, new Pacer(), () => {});
    return damagedAt;
  } catch (error) {
    if (error instanceof KeyFileDamaged) return error.position;
    throw error;
  } finally {
    reader.handle.retire();
  }
}
