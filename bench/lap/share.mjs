// A share group of one member gets each partition in order, so its turn is checked as that of any consumer is.
export { default } from "./consume.mjs";
