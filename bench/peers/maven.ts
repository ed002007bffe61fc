/** Installs jars from Maven Central, with all that they need, under `.cache/`. */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { CACHE_DIR } from "../paths";

const COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";
const INSTALL_TIMEOUT_MS = 600_000;
/** Another may have installed the same while this one waited for the lock. */
const INSTALL = `[ -e ../lib ] || { mvn -B -q ${COPY_DEPENDENCIES} -DincludeScope=runtime -DoutputDirectory=lib && mv lib ..; }`;

/** For a JVM that ends before its best compiler and collector would pay for themselves. */
export const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

function pomFor(coordinates: readonly string[]): string {
  const dependencies = coordinates.map((coordinate) => {
    const [group, artifact, version] = coordinate.split(":");
    return `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`;
  });
  return `<project><modelVersion>4.0.0</modelVersion>
<groupId>braidmq</groupId><artifactId>bench-peer</artifactId><version>1</version>
<dependencies>\n${dependencies.join("\n")}\n</dependencies></project>\n`;
}

/** Takes `group:artifact:version` coordinates and returns their class path. */
export async function installJars(name: string, coordinates: readonly string[]): Promise<string> {
  const pom = pomFor(coordinates);
  const digest = createHash("sha256").update(pom).digest("hex").slice(0, 8);
  const folder = join(CACHE_DIR, "jars", `${name}-${digest}`);
  if (!existsSync(join(folder, "lib"))) {
    console.error(`Installing ${name} from Maven Central`);
    await mkdir(folder, { recursive: true });
    const partial = await mkdtemp(join(folder, "partial-"));
    await writeFile(join(partial, "pom.xml"), pom);
    // Test files run side by side, and Maven does not guard its own cache.
    await promisify(execFile)("flock", [dirname(folder), "sh", "-c", INSTALL], {
      cwd: partial,
      env: { ...process.env, MAVEN_OPTS: `${QUICK_START.join(" ")} ${process.env.MAVEN_OPTS ?? ""}` },
      timeout: INSTALL_TIMEOUT_MS,
    });
    await rm(partial, { recursive: true });
  }
  return join(folder, "lib", "*");
}
