import { pythonCommand as pythonWith } from "../../support/python";

/** Installs confluent-kafka, and returns the command that runs a script with it. */
export const pythonCommand = (script: string) => pythonWith(["confluent-kafka==2.16.2"], script);
