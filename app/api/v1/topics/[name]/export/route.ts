export { handleExport as GET } from "@/server/transfer/handlers";
