import { generateOpenApiDocument, type OpenAPIObject } from "trpc-to-openapi";
import { z } from "zod";
import type { ZodOpenApiPathsObject, ZodOpenApiResponseObject } from "zod-openapi";
import { rolesWith } from "../../engine/access/roles";
import { PERMISSIONS } from "../../engine/admin/gate/permissions";
import type { Admin } from "../../engine/admin/types";
import { version } from "../../package.json";
import { userImportPaths, userImportRoute } from "../accounts/import-route";
import { exportRoute, importRoute } from "../transfer/handlers";
import { transferPaths } from "../transfer/schemas";
import { VALUE_ROUTES, valuePaths } from "../transfer/values";
import { REST_ROUTES } from "./rest";
import { REST_PREFIX, type Route } from "./route";
import { appRouter } from "./router";

const FILE_ROUTES = [...VALUE_ROUTES, exportRoute, importRoute, userImportRoute];
const filePaths: ZodOpenApiPathsObject = { ...transferPaths, ...valuePaths, ...userImportPaths };

const errorSchema = z.object({ code: z.string(), message: z.string() });

const errorReference: ZodOpenApiResponseObject = {
  description: "An error, with a 4xx or 5xx status",
  content: { "application/json": { schema: { $ref: "#/components/schemas/Error" } } },
};

type Operation = { description?: string; security?: object[]; "x-permission"?: object };

/** A REST call's permission is that of the first admin method that it calls. */
function statePermission(operation: Operation, [method]: readonly (keyof Admin)[]): void {
  const { capability, rules } = method ? PERMISSIONS[method] : { capability: undefined, rules: undefined };
  const roles = capability && rolesWith(capability);
  const needs = roles ? `Roles: ${roles.join(", ")}.${rules ? ` Rules: ${rules}.` : ""}` : "Needs no login.";
  operation.description = [operation.description, needs].filter(Boolean).join("\n\n");
  if (roles) operation["x-permission"] = { capability, roles, rules };
  else operation.security = [];
}

export function openApiDocument(): OpenAPIObject {
  const document = generateOpenApiDocument(appRouter, {
    title: "BraidMQ",
    description:
      "Times are epoch milliseconds. Names in paths are URL-encoded. An unknown field is an error. " +
      "Once there are users, a call needs a login, a role that allows it and the rules that it names. An admin needs no rule.",
    version,
    baseUrl: REST_PREFIX,
    securitySchemes: {
      basic: { type: "http", scheme: "basic", description: "A user's name and password" },
      bearer: { type: "http", scheme: "bearer", description: "An API token" },
    },
    tags: [
      "Topics",
      "Messages",
      "Segments",
      "Consumer groups",
      "Queues",
      "Exchanges",
      "Virtual hosts",
      "Node",
      "Cluster",
      "Account",
      "Users",
      "Tokens",
      "Access rules",
      "Audit",
      "Setup",
    ],
    paths: filePaths,
    defs: { Error: errorSchema },
  });
  for (const operations of Object.values(document.paths ?? {})) {
    for (const { responses, requestBody } of Object.values(operations)) {
      responses.default = errorReference;
      // No body is as good as an empty object.
      const schema = requestBody?.content["application/json"]?.schema;
      if (schema?.type === "object" && !schema.required?.length) requestBody.required = false;
    }
  }
  const operationOf = ({ path, method }: Route) =>
    document.paths?.[path.slice(REST_PREFIX.length)]?.[method.toLowerCase() as "get"];
  for (const route of REST_ROUTES.filter(({ startsJob }) => startsJob)) {
    const responses = operationOf(route)?.responses ?? {};
    responses[202] = { ...responses[200], description: "The job has begun" };
    responses[200].description = "What a dry run found";
  }
  // The empty one is a listener that needs no login.
  document.security = [{ basic: [] }, { bearer: [] }, {}];
  for (const route of [...REST_ROUTES, ...FILE_ROUTES])
    statePermission(operationOf(route) as Operation, route.calls);
  return document;
}
