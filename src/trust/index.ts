export { fileRoots, type RootSource } from "./publisher/root-source.js";
export { type PublisherOptions, runPublisher } from "./publisher/run-publisher.js";
