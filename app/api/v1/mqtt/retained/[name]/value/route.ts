export { handleRetainedValue as GET } from "@/server/transfer/values";
