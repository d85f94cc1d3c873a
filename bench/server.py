"""Accepts uploads after a delay. Prints its address, and its counts when stdin ends."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc


def main() -> None:
    delay = float(sys.argv[1])
    held: list[float] = []

    def create(request: bytes, context: object) -> bytes:
        began = time.perf_counter()
        if delay:
            time.sleep(delay)
        held.append(time.perf_counter() - began)
        return b""

    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(
        "google.devtools.cloudprofiler.v2.ProfilerService",
        {"CreateOfflineProfile": grpc.unary_unary_rpc_method_handler(create)})])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    sys.stdin.read()
    server.stop(0)
    print(len(held), sum(held))


if __name__ == "__main__":
    main()
