export {
  handleRest as OPTIONS,
  handleRest as GET,
  handleRest as POST,
  handleRest as PUT,
  handleRest as PATCH,
  handleRest as DELETE,
} from "@/server/api/rest";
