import { roundTrip } from "./orders";

export const handler = () => roundTrip();
