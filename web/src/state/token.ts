import { remembered } from "./signal";

export const token = remembered("ethidx.token");
