export { handleUserImport as POST } from "@/server/accounts/import-route";
// The path is also that of a user named "import".
export {
  handleRest as OPTIONS,
  handleRest as PUT,
  handleRest as GET,
  handleRest as PATCH,
  handleRest as DELETE,
} from "@/server/api/rest";
