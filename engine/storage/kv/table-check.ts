/**
 * Checks LevelDB's table files against their block checksums before LevelDB opens them. The bundled build
 * never does, and a damaged block can trip one of its assertions, which would end the process at every start.
 *
 * A table is blocks, each followed by a compression byte and a masked CRC-32C, and then a 48-byte footer:
 * the places of the two blocks that list the others, as varints, and a magic number. A listing block is
 * entries (shared key bytes, own key bytes, value bytes, key, a block's place), uint32 restarts, and their count.
 */
import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32c } from "../../common/checksum";
import { forEachConcurrently } from "../../common/serial";
import { decompress } from "../../records/compression";
import { IndexDamaged } from "../index-damaged";

const FOOTER_BYTES = 48;
const MAGIC = Buffer.from("57fb808b247547db", "hex");
const TRAILER_BYTES = 5;
const MASK_DELTA = 0xa282ead8;

class VarintReader {
  constructor(
    private readonly bytes: Buffer,
    public at = 0,
  ) {}

  next(): number {
    let value = 0;
    for (let scale = 1; this.at < this.bytes.length; scale *= 0x80) {
      const byte = this.bytes[this.at++] as number;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) break;
    }
    return value;
  }
}

export async function checkTables(directory: string): Promise<void> {
  const names = existsSync(directory) ? await readdir(directory) : [];
  await forEachConcurrently(
    names.filter((name) => name.endsWith(".ldb")),
    2,
    async (name) => {
      if (!(await isWhole(await readFile(join(directory, name)))))
        throw new IndexDamaged(`${name} fails a checksum`);
    },
  );
}

/** False for a table that LevelDB is still writing, or that a crash cut short. */
export const endsInFooter = (bytes: Buffer): boolean => bytes.subarray(-MAGIC.length).equals(MAGIC);

async function isWhole(table: Buffer): Promise<boolean> {
  // LevelDB deletes such a table, or else refuses it by itself.
  if (!endsInFooter(table)) return true;
  const footer = new VarintReader(table.subarray(-FOOTER_BYTES));
  for (let listings = 0; listings < 2; listings++) {
    const block = checkedBlock(table, footer);
    if (!block) return false;
    const listing = await decompress(block.at(-1) === 0 ? "none" : "snappy", block.subarray(0, -1));
    const entriesEnd = listing.length - 4 * (listing.readUInt32LE(listing.length - 4) + 1);
    for (const entries = new VarintReader(listing); entries.at < entriesEnd; ) {
      const [, ownKeyBytes] = [entries.next(), entries.next(), entries.next()];
      entries.at += ownKeyBytes;
      if (!checkedBlock(table, entries)) return false;
    }
  }
  return true;
}

/** The block at the place that `reader` stands on, with its compression byte. */
function checkedBlock(table: Buffer, reader: VarintReader): Buffer | undefined {
  const start = reader.next();
  const end = start + reader.next();
  if (!(end + TRAILER_BYTES <= table.length)) return undefined;
  const block = table.subarray(start, end + 1);
  const checksum = crc32c(block);
  const masked = (((checksum >>> 15) | (checksum << 17)) + MASK_DELTA) >>> 0;
  return masked === table.readUInt32LE(end + 1) ? block : undefined;
}
