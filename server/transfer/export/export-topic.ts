import contentDisposition from "content-disposition";
import type { MessageFilter } from "../../../engine/admin/types";
import { MEDIA_TYPES } from "../schemas";
import { encodeCsv } from "./csv";
import { encodeJsonLines } from "./jsonl";
import { type ExportSource, openPages } from "./pages";
import { encodeParquet } from "./parquet";

const ENCODERS = { jsonl: encodeJsonLines, csv: encodeCsv, parquet: encodeParquet } as const;

export type ExportFormat = keyof typeof ENCODERS;

export interface ExportRequest extends MessageFilter {
  name: string;
  format: ExportFormat;
}

export interface ExportedFile {
  readonly headers: Record<string, string>;
  /** Reads the topic only as fast as it is pulled, and throws if the file cannot be completed. */
  readonly chunks: AsyncGenerator<Uint8Array>;
}

/** At four bytes a character, this stays within the 255 bytes that file systems allow a name. */
const MAX_FILE_STEM_CHARACTERS = 60;

function fileNameOf(topicName: string, format: ExportFormat): string {
  const stem = topicName.replace(/[^\p{L}\p{M}\p{N}._-]|^[.-]/gu, "_");
  return `${Array.from(stem).slice(0, MAX_FILE_STEM_CHARACTERS).join("")}.${format}`;
}

export async function exportTopic(
  source: ExportSource,
  { name, format, ...filter }: ExportRequest,
  signal: AbortSignal,
): Promise<ExportedFile> {
  const pages = await openPages(source, { ...filter, name }, signal);
  const fileName = fileNameOf(name, format);
  return {
    headers: {
      "content-type": MEDIA_TYPES[format],
      "content-disposition": contentDisposition(fileName, { fallback: fileName.replace(/[^ -~]/gu, "_") }),
    },
    chunks: ENCODERS[format](pages),
  };
}
