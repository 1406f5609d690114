import { PROTOCOLS, sharedBroker } from "../../support/consumers.ts";
import { testExactlyOnce } from "./scenarios.ts";

const broker = sharedBroker();

testExactlyOnce(() => broker, [...PROTOCOLS]);
