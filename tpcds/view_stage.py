"""The view as a stage without reducers, for a warehouse in HDFS. Each mapper leaves one Parquet part."""

from collections.abc import Iterator
from dataclasses import dataclass

from kavosh.stages.messages import Message
from kavosh.stages.stage import Addressed, Output, Stage, hand_on
from kavosh.stages.task import JobTask
from tpcds.joining import Lookups, write_view
from tpcds.view import View


@dataclass(frozen=True)
class ViewOrders(Message):
    view: View
    channel: str
    lookups: Lookups


def write_part(task: JobTask) -> Iterator[Addressed]:
    (orders,) = task.shipped("orders")
    assert isinstance(orders, ViewOrders)
    with task.new_file(f"part-{task.number:05}.parquet") as part:
        counts = write_view(task.pieces(), orders.view, orders.channel, orders.lookups, part, task.options.thread_count)
    for name, lines in counts.items():
        task.count(name, lines)
    yield from ()


MAKE_VIEW = Stage(
    __name__, "make_view", "Making the view", write_part, hand_on, lambda spec: 0, ("orders",), Output.FILES
)
