import { ENTRY_BYTES, forEachEntry } from "./format";
import type { KeyFile } from "./key-file";
import type { KeyFileSummary, SlotSummary } from "./types";

const SHOWN_CHAIN_ENTRIES = 8;
const SLOTS_PER_READ = 1024;
/** A place in the list of slots is `section * SECTION_STRIDE + slot`. */
const SECTION_STRIDE = 2 ** 24;

/** For the segment browser. */
export async function describeKeyFile(
  keyFile: KeyFile,
  from: number,
  limit: number,
): Promise<KeyFileSummary> {
  await keyFile.ready();
  const { sections, indexedEnd } = keyFile;
  const slots: SlotSummary[] = [];
  let next: number | undefined;
  for await (const slot of slotsInUse(keyFile, from)) {
    if (slots.length === limit) {
      next = slot.section * SECTION_STRIDE + slot.slot;
      break;
    }
    slots.push(slot);
  }
  return {
    file: sections.length > 0 ? keyFile.reader.name : null,
    sections: sections.map(({ startPosition, endPosition, slotCount, entryCount }) => ({
      startPosition,
      endPosition,
      slotCount,
      entryCount,
    })),
    unindexedBytes: keyFile.logFile.size - indexedEnd,
    slots,
    next,
  };
}

async function* slotsInUse(keyFile: KeyFile, from: number): AsyncGenerator<SlotSummary> {
  const { reader } = keyFile;
  for (const [index, section] of keyFile.sections.entries()) {
    for (let at = Math.max(0, from - index * SECTION_STRIDE); at < section.slotCount; at += SLOTS_PER_READ) {
      const count = Math.min(SLOTS_PER_READ, section.slotCount - at);
      for (const slot of await keyFile.reading(section, () => reader.slots(section, at, count))) {
        if (slot.chainLength === 0) continue;
        const entries = await keyFile.reading(section, () => reader.chain(section, slot));
        const chain: SlotSummary["chain"] = [];
        forEachEntry(entries.subarray(0, SHOWN_CHAIN_ENTRIES * ENTRY_BYTES), (hash, offset) => {
          chain.push({ hash, offset });
        });
        yield { section: index, slot: slot.index, chainLength: slot.chainLength, chain };
      }
    }
  }
}
