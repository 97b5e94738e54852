"""Both studies at their largest, embedded: TPC-DS at SF100, and 60 million subscribers."""

from benchmarks import report
from benchmarks.studies import tpcds, vas


def run() -> None:
    cells = tpcds.embedded_cells(100, tpcds.mined(tpcds.sales(100), 100, tries=3))
    report.publish("studies.md", "tpcds-largest", report.table(tpcds.HEADER, [cells], text_columns=0))
    header = ["60 million subscribers", "Rules", "Planted", "Seconds", "Peak, GB", "Over parsing", ""]
    report.publish("studies.md", "vas-full", report.table(header, vas.at_full_size(vas.log_of(vas.MILLIONS[-1]))))
    header = ["Million subscribers", "Itemsets", "Embedded", "Its MB", "Spark"]
    report.publish("studies.md", "vas-growth", report.table(header, vas.growth(), text_columns=0))
