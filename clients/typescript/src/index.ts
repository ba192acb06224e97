export { Sayso, type GateOptions, type SaysoOptions } from "./client.js";
export { NotApprovedError, SaysoError } from "./errors.js";
export type { Resume } from "./resume.js";
export type * from "./types.js";
export { LosslessNumber } from "lossless-json";
