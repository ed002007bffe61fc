export {
  handleRest as OPTIONS,
  handleRest as POST,
  handleRest as PUT,
  handleRest as PATCH,
  handleRest as DELETE,
} from "@/server/api/rest";
export { handleExport as GET } from "@/server/transfer/handlers";
