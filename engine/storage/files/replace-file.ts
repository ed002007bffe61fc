import { dirname } from "node:path";
import type { Disk } from "./disk";

/** Gives a small file new content, which a power cut leaves whole or not at all. */
export async function replaceFile(disk: Disk, path: string, text: string): Promise<void> {
  const draft = `${path}.new`;
  const bytes = Buffer.from(text);
  const fd = disk.create(draft);
  try {
    for (let at = 0; at < bytes.length; ) at += disk.writeNow(fd, [bytes.subarray(at)], at);
    await disk.sync(fd);
  } finally {
    disk.close(fd);
  }
  disk.renameNow(draft, path);
  await disk.syncDirectory(dirname(path));
}
