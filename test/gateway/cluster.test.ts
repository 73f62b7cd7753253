import { beforeAll, describe } from "vitest";
import { attachmentCases } from "./cases/attachment.js";
import { backendTlsCases } from "./cases/backend-tls.js";
import { clientCases } from "./cases/clients.js";
import { filterCases } from "./cases/filters.js";
import { grpcCases } from "./cases/grpc.js";
import { listenerSetCases } from "./cases/listener-sets.js";
import { listenerCases } from "./cases/listeners.js";
import { matchingCases } from "./cases/matching.js";
import { operationCases } from "./cases/operation.js";
import { ruleCases } from "./cases/rules.js";
import { serviceCases } from "./cases/services.js";
import { streamCases } from "./cases/streams.js";
import { startWorld } from "./world.js";

beforeAll(startWorld);

describe.concurrent("Gateways and their listeners", listenerCases);
describe.concurrent("ListenerSets", listenerSetCases);
describe.concurrent("clients' certificates and server names", clientCases);
describe.concurrent("attaching routes", attachmentCases);
describe.concurrent("matching", matchingCases);
describe.concurrent("filters", filterCases);
describe.concurrent("CORS, retries, sessions and authentication", ruleCases);
describe.concurrent("GRPCRoute", grpcCases);
describe.concurrent("TLSRoute and TCPRoute", streamCases);
describe.concurrent("BackendTLSPolicy", backendTlsCases);
describe("a Service for each Gateway", serviceCases);
describe("in operation", operationCases);
