import { beforeAll, describe } from "vitest";
import { attachmentCases } from "./cases/attachment.js";
import { backendTlsCases } from "./cases/backend-tls.js";
import { filterCases } from "./cases/filters.js";
import { grpcCases } from "./cases/grpc.js";
import { listenerCases } from "./cases/listeners.js";
import { matchingCases } from "./cases/matching.js";
import { operationCases } from "./cases/operation.js";
import { streamCases } from "./cases/streams.js";
import { startWorld } from "./world.js";

beforeAll(startWorld);

describe.concurrent("Gateways and their listeners", listenerCases);
describe.concurrent("attaching routes", attachmentCases);
describe.concurrent("matching", matchingCases);
describe.concurrent("filters", filterCases);
describe.concurrent("GRPCRoute", grpcCases);
describe.concurrent("TLSRoute and TCPRoute", streamCases);
describe.concurrent("BackendTLSPolicy", backendTlsCases);
describe("in operation", operationCases);
