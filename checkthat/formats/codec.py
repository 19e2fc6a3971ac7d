"""The implementation of `RunCodec`, through which a `Run` reads and writes files."""

from checkthat.core.run import RunCodec
from checkthat.formats import loader, writer

CODEC = RunCodec(
    read=loader.read_run,
    serialize=writer.serialize_run,
    serialize_table=writer.serialize_run_table,
    build_dataframe=writer.build_dataframe,
)
