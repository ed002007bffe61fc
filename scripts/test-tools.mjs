/** Installs the programs that the tests drive, or stops with the command that would. */
import { accessSync, constants, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fail, succeeds } from "./run.mjs";

const isDebian =
  existsSync("/etc/os-release") && /^ID=debian$/m.test(readFileSync("/etc/os-release", "utf8"));

const TOOLS = [
  {
    programs: ["chromium", "chromium-headless-shell", "chromium-browser", "google-chrome"],
    apt: isDebian ? "chromium-headless-shell" : "chromium",
    brew: "chromium",
  },
  { programs: ["kcat"], apt: "kcat", brew: "kcat" },
  { programs: ["mosquitto_pub"], apt: "mosquitto-clients", brew: "mosquitto" },
  { programs: ["mosquitto_passwd"], apt: "mosquitto", brew: "mosquitto" },
  { programs: ["amqp-publish"], apt: "amqp-tools", brew: "rabbitmq-c" },
  { programs: ["etcd"], apt: "etcd-server", brew: "etcd" },
  { programs: ["openssl"], apt: "openssl", brew: "openssl" },
  { programs: ["javac"], apt: "default-jdk-headless", brew: "openjdk" },
  { programs: ["go"], apt: "golang-go", brew: "go" },
  { programs: ["pip3"], apt: "python3-pip", brew: "python" },
  { programs: ["mvn"], apt: "maven", brew: "maven" },
];

function isOnPath(program) {
  return process.env.PATH.split(delimiter).some((folder) => {
    try {
      accessSync(join(folder, program), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

if (!isOnPath("micromamba")) {
  fail(`The tests need micromamba, with which they install RabbitMQ. To get it, see
  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html`);
}

const missing = TOOLS.filter(({ programs }) => !programs.some(isOnPath));
if (missing.length > 0) {
  const lack = `The tests need ${missing.map(({ programs }) => programs[0]).join(", ")}.`;
  const packages = missing.map(({ apt }) => apt);
  if (process.platform === "darwin")
    fail(`${lack} Run:\n  brew install ${missing.map(({ brew }) => brew).join(" ")}`);
  if (!isOnPath("apt-get")) fail(`${lack} Install them with your system's package manager.`);

  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  const installed =
    process.getuid() === 0 &&
    succeeds("apt-get", ["update"], { env }) &&
    succeeds("apt-get", ["install", "-y", "--no-install-recommends", ...packages], { env });
  if (!installed)
    fail(`${lack} Run:\n  sudo apt-get update && sudo apt-get install -y ${packages.join(" ")}`);
}
