import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import {
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type S3Client,
} from "@aws-sdk/client-s3";
import { copyShared } from "../../common/copy-bytes";
import { chunksOf } from "../../common/lists";
import { forEachConcurrently } from "../../common/serial";
import type { Call } from "./calls";
import type { S3Location } from "./location";
import { asksForMd5, connectToS3, explain, md5Of, statusOf, useMd5 } from "./s3-client";
import type { Page, PageQuery, Store } from "./store";
import type { GetOptions } from "./types";

/** Up to here a body is copied, hashed and signed. A larger one is streamed from its parts, unsigned. */
const MAX_SIGNED_BYTES = 64 * 1024;
/** Each piece that the socket takes shows that a slow upload has not stalled. */
const PIECE_BYTES = 512 * 1024;
const MAX_DELETED_KEYS = 1_000;
const SINGLE_DELETES_AT_ONCE = 8;

export class S3Store implements Store {
  /** Made on first use, since finding a region can take as long as any call. */
  private client: Promise<S3Client> | undefined;
  private deletesBatches = true;
  /** It costs a pass over every byte, so only a bucket that asks gets it. */
  private sendsMd5 = false;

  constructor(private readonly location: S3Location) {}

  async put(key: string, parts: readonly Uint8Array[], ifAbsent: boolean, call: Call): Promise<boolean> {
    const { sendsMd5 } = this;
    const sizeBytes = parts.reduce((sum, part) => sum + part.length, 0);
    const command = new PutObjectCommand({
      ...this.address(key),
      Body:
        sizeBytes <= MAX_SIGNED_BYTES ? Buffer.concat(parts) : Readable.from(piecesOf(parts, call), LAZILY),
      ContentLength: sizeBytes,
      ...(ifAbsent && { IfNoneMatch: "*" }),
      ...(sendsMd5 && { ContentMD5: md5Of(parts) }),
    });
    const written = await this.ask<boolean | undefined>(
      (client) => client.send(command, { abortSignal: call.signal }).then(() => true),
      (error) => {
        if (!sendsMd5 && asksForMd5(error)) return { result: undefined };
        return ifAbsent && statusOf(error) === 412 ? { result: false } : undefined;
      },
    );
    if (written !== undefined) return written;
    this.sendsMd5 = true;
    return this.put(key, parts, ifAbsent, call);
  }

  get(key: string, range: GetOptions["range"], call: Call, room?: Uint8Array): Promise<Buffer | undefined> {
    // HTTP has no empty range.
    const header = range && { Range: `bytes=${range.start}-${Math.max(range.start, range.end - 1)}` };
    const command = new GetObjectCommand({ ...this.address(key), ...header });
    return this.ask<Buffer | undefined>(
      async (client) => {
        const { Body, ContentLength, ContentRange } = await client.send(command, {
          abortSignal: call.signal,
        });
        const bytes = await readAll(Body as Readable, ContentLength, call, room);
        if (!range) return bytes;
        // A service may answer a range with the whole object.
        const start = ContentRange === undefined ? range.start : 0;
        return bytes.subarray(start, start + range.end - range.start);
      },
      (error) => {
        if (statusOf(error) === 416) return { result: Buffer.allocUnsafeSlow(0) };
        return (error as Error).name === "NoSuchKey" ? { result: undefined } : undefined;
      },
    );
  }

  list({ prefix, after, cursor }: PageQuery, call: Call): Promise<Page> {
    const { bucket, prefix: root } = this.location;
    const command = new ListObjectsV2Command({
      Bucket: bucket,
      Prefix: root + prefix,
      ...(cursor === undefined ? after && { StartAfter: root + after } : { ContinuationToken: cursor }),
    });
    return this.ask(async (client) => {
      const page = await client.send(command, { abortSignal: call.signal });
      // Anything else that answers 200 would pass for an empty mirror.
      if (page.IsTruncated === undefined || (page.IsTruncated && !page.NextContinuationToken)) {
        throw new Error("the answer is not a listing of S3");
      }
      const objects = (page.Contents ?? [])
        .map(({ Key = "", Size = 0 }) => ({ key: Key.slice(root.length), sizeBytes: Size }))
        // Consoles mark a folder with an empty object.
        .filter(({ key }) => key !== "" && !key.endsWith("/"));
      return { objects, cursor: page.IsTruncated ? page.NextContinuationToken : undefined };
    });
  }

  async delete(keys: readonly string[], call: Call): Promise<void> {
    for (const batch of chunksOf(keys, MAX_DELETED_KEYS)) {
      if (this.deletesBatches && batch.length > 1) {
        this.deletesBatches = await this.deleteBatch(batch, call);
        if (this.deletesBatches) continue;
      }
      await forEachConcurrently(batch, SINGLE_DELETES_AT_ONCE, (key) => this.deleteOne(key, call));
    }
  }

  close(): void {
    this.client?.then(
      (client) => client.destroy(),
      () => {},
    );
  }

  /** False if the service has no such call. */
  private deleteBatch(keys: readonly string[], call: Call): Promise<boolean> {
    const { bucket, prefix } = this.location;
    const command = new DeleteObjectsCommand({
      Bucket: bucket,
      Delete: { Objects: keys.map((key) => ({ Key: prefix + key })), Quiet: true },
    });
    command.middlewareStack.add(
      (next) => (input) => {
        useMd5(input.request);
        return next(input);
      },
      { step: "build", priority: "low" },
    );
    return this.ask(
      async (client) => {
        const { Errors } = await client.send(command, { abortSignal: call.signal });
        const refused = Errors?.find(({ Code }) => Code !== "NoSuchKey");
        if (refused) throw new Error(`the service kept ${refused.Key}: ${refused.Code} (${refused.Message})`);
        call.progressed();
        return true;
      },
      (error) =>
        statusOf(error) === 501 || (error as Error).name === "NotImplemented" ? { result: false } : undefined,
    );
  }

  private deleteOne(key: string, call: Call): Promise<void> {
    const command = new DeleteObjectCommand(this.address(key));
    return this.ask(
      (client) => client.send(command, { abortSignal: call.signal }).then(call.progressed),
      (error) => ((error as Error).name === "NoSuchKey" ? { result: undefined } : undefined),
    );
  }

  private address(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.location.bucket, Key: this.location.prefix + key };
  }

  /** `expected` gives the result that an error stands for, if it is no failure. */
  private async ask<Result>(
    request: (client: S3Client) => Promise<Result>,
    expected?: (error: unknown) => { readonly result: Result } | undefined,
  ): Promise<Result> {
    try {
      this.client ??= connectToS3(this.location.endpoint);
      return await request(await this.client);
    } catch (cause) {
      const outcome = expected?.(cause);
      if (outcome) return outcome.result;
      throw new Error(explain(cause), { cause });
    }
  }
}

const LAZILY = { highWaterMark: 1 };

function* piecesOf(parts: readonly Uint8Array[], call: Call): Iterable<Uint8Array> {
  for (const part of parts) {
    for (let start = 0; start < part.length; start += PIECE_BYTES) {
      call.progressed();
      yield part.subarray(start, start + PIECE_BYTES);
    }
  }
}

async function readAll(
  body: Readable,
  sizeBytes: number | undefined,
  call: Call,
  room?: Uint8Array,
): Promise<Buffer> {
  const direct = room && sizeBytes !== undefined && sizeBytes <= room.length ? room : undefined;
  const pieces: Buffer[] = [];
  let readBytes = 0;
  body.on("data", (piece: Buffer) => {
    if (!direct) pieces.push(piece);
    else if (!call.signal.aborted) copyShared(piece, direct, readBytes);
    readBytes += piece.length;
    call.progressed();
  });
  const wasWhole = await finished(body).then(
    () => readBytes === (sizeBytes ?? readBytes),
    () => false,
  );
  if (!wasWhole) throw new Error(`the connection ended after ${readBytes} bytes of the object`);
  if (direct) return Buffer.from(direct.buffer, direct.byteOffset, readBytes);
  const bytes = Buffer.allocUnsafeSlow(readBytes);
  pieces.reduce((position, piece) => position + piece.copy(bytes, position), 0);
  return bytes;
}
