export {
  handleRest as OPTIONS,
  handleRest as GET,
  handleRest as PUT,
  handleRest as PATCH,
  handleRest as DELETE,
} from "@/server/api/rest";
export { handleImport as POST } from "@/server/transfer/handlers";
