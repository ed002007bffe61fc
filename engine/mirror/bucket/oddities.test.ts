import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { link } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { S3_ENV } from "../testing/s3-server";
import { listAll } from "./list-all";
import { locate } from "./location";
import { openBucket } from "./open";
import { KeyTaken } from "./types";

Object.assign(process.env, S3_ENV);
vi.mock("node:fs/promises", { spy: true });

describe("a mirror's URL", () => {
  test("has one spelling", () => {
    expect(locate({ url: "s3://b/a/b//" })).toMatchObject({ url: "s3://b/a/b", s3: { prefix: "a/b/" } });
    expect(locate({ url: "s3://b/" })).toMatchObject({ url: "s3://b", s3: { prefix: "" } });
    expect(locate({ url: "file:///mnt/a%20b/" })).toEqual({ url: "file:///mnt/a%20b", folder: "/mnt/a b" });
  });

  test.each([
    [{ url: "/mnt/mirror" }, "s3://BUCKET/PREFIX or file:///PATH"],
    [{ url: "file://mnt/mirror" }, "s3://BUCKET/PREFIX or file:///PATH"],
    [{ url: "s3://b/../c" }, "s3://BUCKET/PREFIX or file:///PATH"],
    [{ url: "s3://key:hush@b/a" }, "takes no login"],
    [{ url: "s3://key:hu/sh@b/a" }, "takes no login"],
    [{ url: "key:hu/shush@b/a" }, "takes no login"],
    [{ url: "s3://b--usw2-az1--x-s3/a" }, "general purpose bucket"],
    [{ url: "s3://b/a", endpoint: "localhost:9000" }, "http:// or https://"],
    [{ url: "s3://b/a", endpoint: "http://key:hush@localhost" }, "no login"],
    [{ url: "file:///a", endpoint: "http://localhost" }, "only for an s3:// mirror"],
  ])("is refused as %j", (options, message) => {
    expect(() => locate(options)).toThrow(message);
    expect(() => locate(options)).not.toThrow("hush");
  });
});

describe("a folder", () => {
  function newMount() {
    const parent = mkdtempSync(join(tmpdir(), "braidmq-mount-"));
    onTestFinished(() => rmSync(parent, { recursive: true }));
    return join(parent, "mount");
  }

  test("that is not mounted is an error, not an empty mirror", async () => {
    const mount = newMount();
    const bucket = await openBucket({ url: `file://${mount}/mirror` });
    const expectFailures = async () => {
      await expect(bucket.get("a/b")).rejects.toThrow("Is it mounted?");
      await expect(listAll(bucket, "a/")).rejects.toThrow("Is it mounted?");
      await expect(bucket.put("a/b", [])).rejects.toThrow("Is it mounted?");
      await expect(bucket.delete(["a/b"])).rejects.toThrow("Is it mounted?");
    };
    await expectFailures();
    mkdirSync(mount);
    await bucket.put("a/b", []);
    renameSync(mount, `${mount}-away`);
    mkdirSync(mount);
    await expectFailures();
    expect(readdirSync(mount)).toEqual([]);
  });

  test("with no hard links still lets one conditional write win", async () => {
    vi.mocked(link).mockRejectedValue(Object.assign(new Error("not supported"), { code: "ENOTSUP" }));
    onTestFinished(() => void vi.mocked(link).mockReset());
    const mount = newMount();
    const bucket = await openBucket({ url: `file://${mount}` });
    const claim = (key: string, value: string) => bucket.put(key, [Buffer.from(value)], { ifAbsent: true });
    const outcomes = await Promise.allSettled(["0", "1", "2", "3"].map((value) => claim("a/b", value)));
    expect(
      outcomes.filter((each) => each.status === "rejected" && each.reason instanceof KeyTaken),
    ).toHaveLength(3);
    expect(`${await bucket.get("a/b")}`).toBe(
      `${outcomes.findIndex(({ status }) => status === "fulfilled")}`,
    );
    await bucket.put("a/b", [Buffer.from("new")]);
    await bucket.put("a/c", []);
    await expect(claim("a/c", "late")).rejects.toThrow(KeyTaken);
    expect(await listAll(bucket, "a/")).toEqual([
      { key: "a/b", sizeBytes: 3 },
      { key: "a/c", sizeBytes: 0 },
    ]);
    await bucket.delete(["a/b", "a/c"]);
    expect([...readdirSync(join(mount, "a")), ...readdirSync(join(mount, ".incoming"))]).toEqual([]);
  });

  test("drops what a crash left long ago, and not what another writer is at", async () => {
    const incoming = join(newMount(), ".incoming");
    mkdirSync(incoming, { recursive: true });
    for (const name of ["old", "new"]) writeFileSync(join(incoming, name), "half");
    utimesSync(join(incoming, "old"), 0, 0);
    const bucket = await openBucket({ url: `file://${incoming}/..` });
    await bucket.put("a", []);
    expect(readdirSync(incoming)).toEqual(["new"]);
    expect(await listAll(bucket, "")).toEqual([{ key: "a", sizeBytes: 0 }]);
  });
});

describe("an S3 service", () => {
  async function serving(answer: (response: ServerResponse, request: IncomingMessage) => void) {
    const requests: { request: IncomingMessage; body: Buffer }[] = [];
    const server = createServer(async (request, response) => {
      requests.push({ request, body: await buffer(request) });
      answer(response, request);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const bucket = await openBucket({ url: "s3://bucket/p", endpoint });
    onTestFinished(() => {
      bucket.close();
      server.close();
    });
    return { bucket, requests };
  }
  const error = (code: string) => `<Error><Code>${code}</Code><Message>No.</Message></Error>`;

  test("gets large bodies as they are, unhashed, on one connection", async () => {
    const { bucket, requests } = await serving((response) => response.end());
    for (const key of ["a", "b"]) await bucket.put(key, [Buffer.alloc(3 << 20), Buffer.alloc(5)]);
    const [{ request, body }, second] = requests;
    expect(body.length).toBe((3 << 20) + 5);
    expect(request.headers["x-amz-content-sha256"]).toBe("UNSIGNED-PAYLOAD");
    expect(Object.keys(request.headers).filter((name) => /checksum|expect|encoding/.test(name))).toEqual([]);
    expect(second.request.socket === request.socket).toBe(true);
  });

  test.each([5, 3 << 20])("with Object Lock gets the MD5 that it asks for, of %i bytes", async (size) => {
    const refusal = error("InvalidRequest").replace("No.", "Content-MD5 HTTP header is required");
    const { bucket, requests } = await serving((response, { headers }) =>
      headers["content-md5"] ? response.end() : response.writeHead(400).end(refusal),
    );
    for (const key of ["a", "b"]) await bucket.put(key, [Buffer.alloc(size, key), Buffer.from("end")]);
    expect(requests.map(({ body }) => body.length)).toEqual([size + 3, size + 3, size + 3]);
    for (const { request, body } of requests.slice(1))
      expect(request.headers["content-md5"]).toBe(createHash("md5").update(body).digest("base64"));
  });

  test("that reports a conflict has not said that the key is taken", async () => {
    const { bucket } = await serving((response) =>
      response.writeHead(409).end(error("ConditionalRequestConflict")),
    );
    const thrown = await bucket.put("a", [], { ifAbsent: true }).catch((each) => each);
    expect(thrown).not.toBeInstanceOf(KeyTaken);
    expect(thrown.message).toContain("Another write to the key was under way");
  });

  test("gets an MD5 with a batched delete, and single deletes if it has no such call", async () => {
    const { bucket, requests } = await serving((response, { method }) =>
      method === "POST"
        ? response.writeHead(501).end(error("NotImplemented"))
        : response.writeHead(204).end(),
    );
    await bucket.delete(["a", "b"]);
    await bucket.delete(["c", "d"]);
    expect(requests.map(({ request }) => request.method).join()).toBe("POST,DELETE,DELETE,DELETE,DELETE");
    const [{ request, body }] = requests;
    expect(request.headers["content-md5"]).toBe(createHash("md5").update(body).digest("base64"));
    expect(Object.keys(request.headers).join()).not.toContain("checksum");
  });

  test("that keeps one key of a batch has failed", async () => {
    const kept = "<DeleteResult><Error><Key>p/b</Key><Code>AccessDenied</Code></Error></DeleteResult>";
    const { bucket } = await serving((response) => response.end(kept));
    await expect(bucket.delete(["a", "b"])).rejects.toThrow("kept p/b: AccessDenied");
  });

  test("in another region says which", async () => {
    const { bucket } = await serving((response) =>
      response.writeHead(301, { "x-amz-bucket-region": "eu-west-1" }).end(error("PermanentRedirect")),
    );
    await expect(bucket.get("a")).rejects.toThrow("Set AWS_REGION to eu-west-1");
  });

  test("that cuts an object short has failed", async () => {
    const { bucket } = await serving((response) =>
      response.writeHead(200, { "content-length": 10 }).write("half", () => response.destroy()),
    );
    await expect(bucket.get("a")).rejects.toThrow("the connection ended");
  });

  test("that is some other web server is not an empty mirror", async () => {
    const { bucket } = await serving((response, { url }) =>
      response.writeHead(url?.includes("list-type") ? 200 : 404).end("<html><body>Hello</body></html>"),
    );
    await expect(listAll(bucket, "")).rejects.toThrow("not a listing of S3");
    await expect(bucket.get("a")).rejects.toThrow("404");
  });
});
