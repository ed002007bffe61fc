import { join } from "node:path";
import { ROOT_DIR } from "../paths";

export const GO_CACHE_DIR = join(ROOT_DIR, ".cache", "go");

/** For builds that keep their modules and objects under `.cache/`. */
export const GO_ENV = {
  ...process.env,
  GOMODCACHE: join(GO_CACHE_DIR, "modules"),
  GOCACHE: join(GO_CACHE_DIR, "build"),
  CGO_ENABLED: "0",
  GOGC: "400",
};
