"""Takes batches from another machine by Arrow Flight to a device. This server is on loopback."""

import pyarrow as pa
from pyarrow import flight

import arrowdev

TABLE = pa.table({"id": range(40_000), "score": [n / 8 for n in range(40_000)]})


class Server(flight.FlightServerBase):
    def do_get(self, context, ticket):
        return flight.RecordBatchStream(TABLE.to_reader(10_000))


def main() -> None:
    with (
        Server("grpc://127.0.0.1:0") as server,
        flight.connect(f"grpc://127.0.0.1:{server.port}") as client,
    ):
        arriving = client.do_get(flight.Ticket(b"scores")).to_reader()
        batches = list(arrowdev.stream(arriving).to("best", prefetch=2))
    for batch in batches:
        print(batch)
    assert pa.Table.from_batches(pa.record_batch(batch.to("cpu")) for batch in batches) == TABLE


if __name__ == "__main__":
    main()
